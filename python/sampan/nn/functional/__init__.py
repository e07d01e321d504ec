"""The layers' work, as functions without state."""

from sampan.nn.functional.activation import log_softmax, relu, relu_, sigmoid, softmax, softmax_, tanh, tanh_
from sampan.nn.functional.common import dropout, label_smooth, linear
from sampan.nn.functional.input import embedding, embedding_renorm_, one_hot
from sampan.nn.functional.loss import cross_entropy, l1_loss, mse_loss, nll_loss, softmax_with_cross_entropy
