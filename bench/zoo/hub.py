"""Trained weights from the Hugging Face hub, put into the zoo's modules."""

import sys

import torch
from torch import nn

REPOSITORIES = {
    "mobilenet_v3_small": "timm/mobilenetv3_small_100.lamb_in1k",
    "efficientnet_b0": "timm/efficientnet_b0.ra_in1k",
    "vit_b_16": "google/vit-base-patch16-224",
    "detr": "facebook/detr-resnet-50",
}

State = dict[str, torch.Tensor]


def _from_timm(repository: str, network: nn.Module) -> State:
    """timm has the same layers as torchvision in the same order, under other names."""
    import timm

    trained = timm.create_model(repository.removeprefix("timm/"), pretrained=True).state_dict().values()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eps = 1e-5
    pairs = zip(network.state_dict().items(), trained, strict=True)
    return {name: tensor.reshape(own.shape) for (name, own), tensor in pairs}


def _vit(repository: str) -> State:
    import huggingface_hub
    import safetensors.torch

    trained = safetensors.torch.load_file(huggingface_hub.hf_hub_download(repository, "model.safetensors"))
    state = {
        "class_token": trained["vit.embeddings.cls_token"],
        "encoder.pos_embedding": trained["vit.embeddings.position_embeddings"],
    }
    layers = {
        "conv_proj.": ["vit.embeddings.patch_embeddings.projection"],
        "encoder.ln.": ["vit.layernorm"],
        "heads.head.": ["classifier"],
    }
    block = {
        "ln_1.": ["layernorm_before"],
        "self_attention.in_proj_": [f"attention.attention.{part}" for part in ("query", "key", "value")],
        "self_attention.out_proj.": ["attention.output.dense"],
        "ln_2.": ["layernorm_after"],
        "mlp.0.": ["intermediate.dense"],
        "mlp.3.": ["output.dense"],
    }
    for i in range(12):
        for own, theirs in block.items():
            layers[f"encoder.layers.encoder_layer_{i}.{own}"] = [f"vit.encoder.layer.{i}.{name}" for name in theirs]
    for own, theirs in layers.items():
        state |= {own + kind: torch.cat([trained[f"{name}.{kind}"] for name in theirs]) for kind in ("weight", "bias")}
    return state


def load(name: str, network: nn.Module) -> bool:
    """False if the hub has no weights for this network, or cannot be reached."""
    repository = REPOSITORIES.get(name)
    if repository is None:
        return False
    try:
        if name == "detr":
            state = type(network).from_pretrained(repository, config=network.config).state_dict()
        else:
            state = _vit(repository) if name == "vit_b_16" else _from_timm(repository, network)
    except OSError as error:
        print(f"{name} gets seeded weights, since {repository} is out of reach: {error}", file=sys.stderr)
        return False
    network.load_state_dict(state)
    return True
