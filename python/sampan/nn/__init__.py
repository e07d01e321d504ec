"""Layers, and the models that are built from them."""

from sampan._compat import attributes_of as _attributes_of
from sampan.framework.parameter import Parameter
from sampan.nn import functional, init, initializer, utils
from sampan.nn.clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue
from sampan.nn.decode import *
from sampan.nn.layer import loss
from sampan.nn.layer.activation import *
from sampan.nn.layer.common import *
from sampan.nn.layer.container import LayerDict, LayerList, ParameterDict, ParameterList, Sequential
from sampan.nn.layer.conv import *
from sampan.nn.layer.distance import *
from sampan.nn.layer.dropout import *
from sampan.nn.layer.layers import Layer
from sampan.nn.layer.loss import *
from sampan.nn.layer.norm import *
from sampan.nn.layer.padding import *
from sampan.nn.layer.pooling import *
from sampan.nn.layer.rnn import *
from sampan.nn.layer.transformer import *
from sampan.nn.layer.vision import *

Module, ModuleDict, ModuleList = Layer, LayerDict, LayerList

__getattr__ = _attributes_of(__name__)
