"""Layers, and the models that are built from them."""

from sampan.framework.parameter import Parameter
from sampan.nn import functional, initializer, utils
from sampan.nn.clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue
from sampan.nn.layer import loss
from sampan.nn.layer.activation import LogSoftmax, ReLU, Sigmoid, Softmax, Tanh
from sampan.nn.layer.common import Dropout, Embedding, Flatten, Identity, Linear
from sampan.nn.layer.container import LayerDict, LayerList, ParameterDict, ParameterList, Sequential
from sampan.nn.layer.layers import Layer
from sampan.nn.layer.loss import CrossEntropyLoss, L1Loss, MSELoss, NLLLoss

Module, ModuleDict, ModuleList = Layer, LayerDict, LayerList
