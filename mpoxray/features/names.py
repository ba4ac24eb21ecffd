"""Short names for the backbones of the papers. Any other name goes to timm as it is."""

from typing import Literal

Pooling = Literal["blocks", "own"]

TORCHVISION = ("alexnet", "googlenet")  # timm has neither

SHORT_NAMES = {
    "convnext-tiny": "convnext_tiny.fb_in22k",
    "cspdarknet53": "cspdarknet53.ra_in1k",
    "densenet121": "densenet121.ra_in1k",
    "densenet201": "densenet201.tv_in1k",
    "dinov2-small": "vit_small_patch14_dinov2.lvd142m",
    "efficientnetv2-s": "tf_efficientnetv2_s.in21k_ft_in1k",
    "inception-v3": "inception_v3.tv_in1k",
    "inception-v4": "inception_v4.tf_in1k",
    "mnasnet": "mnasnet_100.rmsp_in1k",
    "mobilenetv3-large": "mobilenetv3_large_100.ra_in1k",
    "mobilenetv3-small": "mobilenetv3_small_100.lamb_in1k",
    "repvgg-b0": "repvgg_b0.rvgg_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "resnet101": "resnet101.a1h_in1k",
    "seresnet50": "seresnet50.a1_in1k",
    "vgg16": "vgg16.tv_in1k",
    "vgg19": "vgg19.tv_in1k",
    "xception": "legacy_xception.tf_in1k",
    "xception71": "xception71.tf_in1k",
}
