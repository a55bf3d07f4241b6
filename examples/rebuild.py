#!/usr/bin/env python3
"""Compiles shaders/* with glslc, and records pipelines of them in example.foz as Fossilize would."""

import base64
import json
import struct
import subprocess
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

HERE = Path(__file__).parent
FILE_HEADER = b"\x81FOSSILIZEDB\0\0\0\x06"
NULL = "0" * 16
TAGS = {
    "setLayouts": 2,
    "pipelineLayouts": 3,
    "shaderModules": 4,
    "renderPasses": 5,
    "graphicsPipelines": 6,
    "computePipelines": 7,
}
VERTEX, FRAGMENT, COMPUTE = 0x1, 0x10, 0x20
SAMPLED_IMAGE, UNIFORM_BUFFER, STORAGE_BUFFER = 1, 6, 7
RGBA8_UNORM, RG16_FLOAT, RGB32_FLOAT = 37, 83, 106


def fossilize_hash(values: Iterable[int]) -> str:
    state = 0xCBF29CE484222325
    for value in values:
        state = (state * 0x100000001B3) % 2**64 ^ value
    return f"{state:016x}"


def varints(words: Iterable[int]) -> bytes:
    encoded = bytearray()
    for word in words:
        while word >= 0x80:
            encoded.append(word & 0x7F | 0x80)
            word >>= 7
        encoded.append(word)
    return bytes(encoded)


def entry(key: str, name: str, fields: Json, binary: bytes = b"") -> bytes:
    payload = json.dumps({"version": 6, key: {name: fields}}, separators=(",", ":")).encode() + binary
    stored = zlib.compress(payload)
    sizes = struct.pack("<4I", len(stored), 2, zlib.crc32(stored), len(payload))
    return f"{TAGS[key]:024x}{name}".encode() + sizes + stored


def module_entry(name: str, code: bytes, code_size: int) -> bytes:
    """`code` is the module's words as varints."""
    fields = {"varintOffset": 0, "varintSize": len(code), "codeSize": code_size, "flags": 0}
    return entry("shaderModules", name, fields, b"\0" + code)


def read_words(path: Path) -> list[int]:
    return [word for (word,) in struct.iter_unpack("<I", path.read_bytes())]


def zeros(names: str) -> Json:
    return dict.fromkeys(names.split(), 0)


class Recording:
    def __init__(self) -> None:
        self.entries: dict[str, bytes] = {}

    def add(self, key: str, fields: Json) -> str:
        name = fossilize_hash(json.dumps(fields).encode())
        self.entries[name] = entry(key, name, {"flags": 0, **fields})
        return name

    def stage(self, source: str, stage: int, *constants: int) -> Json:
        words = read_words(HERE / "shaders" / f"{source}.spv")
        name = fossilize_hash([*words, 0])
        self.entries[name] = module_entry(name, varints(words), 4 * len(words))
        fields: Json = {"flags": 0, "stage": stage, "module": name, "name": "main"}
        if constants:
            data = struct.pack(f"<{len(constants)}I", *constants)
            fields["specializationInfo"] = {
                "dataSize": len(data),
                "data": base64.b64encode(data).decode(),
                "mapEntries": [{"constantID": i, "offset": 4 * i, "size": 4} for i in range(len(constants))],
            }
        return fields

    def layout(self, sets: list[list[int]], stages: int, push_constants: list[Json]) -> str:
        def binding(number: int, kind: int) -> Json:
            return {"binding": number, "descriptorType": kind, "descriptorCount": 1, "stageFlags": stages}

        names = [self.add("setLayouts", {"bindings": [binding(*b) for b in enumerate(kinds)]}) for kinds in sets]
        return self.add("pipelineLayouts", {"setLayouts": names, "pushConstantRanges": push_constants})

    def pipeline(self, key: str, layout: str, fields: Json) -> None:
        self.add(key, {"layout": layout, "basePipelineHandle": NULL, "basePipelineIndex": -1, **fields})


def render_pass() -> Json:
    attachment = zeros("flags initialLayout storeOp") | {"format": RGBA8_UNORM, "samples": 1, "finalLayout": 2}
    attachment |= {"loadOp": 1, "stencilLoadOp": 2, "stencilStoreOp": 1}
    subpass = zeros("flags pipelineBindPoint") | {"colorAttachments": [{"attachment": 0, "layout": 2}]}
    return {"attachments": [attachment], "subpasses": [subpass]}


def fixed_function_state(cull_mode: int) -> Json:
    attributes = [(0, 0, RGB32_FLOAT), (0, 12, RGB32_FLOAT), (0, 24, RG16_FLOAT), (1, 0, RGB32_FLOAT)]
    blend = zeros("blendEnable colorBlendOp alphaBlendOp srcColorBlendFactor dstColorBlendFactor")
    blend |= zeros("srcAlphaBlendFactor dstAlphaBlendFactor") | {"colorWriteMask": 15}
    return {
        "vertexInputState": {
            "flags": 0,
            "attributes": [
                {"location": location, "binding": binding, "offset": offset, "format": format_}
                for location, (binding, offset, format_) in enumerate(attributes)
            ],
            "bindings": [{"binding": 0, "stride": 28, "inputRate": 0}, {"binding": 1, "stride": 12, "inputRate": 1}],
        },
        "inputAssemblyState": zeros("flags primitiveRestartEnable") | {"topology": 3},
        "viewportState": {"flags": 0, "viewportCount": 1, "scissorCount": 1},
        "dynamicState": {"flags": 0, "dynamicState": [0, 1]},
        "rasterizationState": zeros("flags depthClampEnable rasterizerDiscardEnable polygonMode frontFace")
        | zeros("depthBiasEnable depthBiasConstantFactor depthBiasClamp depthBiasSlopeFactor")
        | {"cullMode": cull_mode, "lineWidth": 1.0},
        "multisampleState": zeros("flags sampleShadingEnable minSampleShading alphaToOneEnable")
        | {"alphaToCoverageEnable": 0, "rasterizationSamples": 1},
        "colorBlendState": zeros("flags logicOp logicOpEnable") | {"blendConstants": [0.0] * 4, "attachments": [blend]},
    }


def record() -> Recording:
    recording = Recording()
    scene = recording.layout(
        [[UNIFORM_BUFFER] * 2, [SAMPLED_IMAGE] * 2],
        VERTEX | FRAGMENT,
        [{"stageFlags": VERTEX, "offset": 0, "size": 64}],
    )
    target = {"renderPass": recording.add("renderPasses", render_pass()), "subpass": 0}
    for lights, alpha_test, cull_mode in [(1, 0, 2), (4, 1, 0)]:
        stages = [recording.stage("mesh.vert", VERTEX), recording.stage("lighting.frag", FRAGMENT, lights, alpha_test)]
        recording.pipeline("graphicsPipelines", scene, {**target, **fixed_function_state(cull_mode), "stages": stages})
    buffers = recording.layout([[STORAGE_BUFFER] * 2], COMPUTE, [])
    for source, constants in [("blur.comp", [1]), ("blur.comp", [4]), ("reduce.comp", [])]:
        recording.pipeline("computePipelines", buffers, {"stage": recording.stage(source, COMPUTE, *constants)})
    return recording


def main() -> None:
    for source in sorted((HERE / "shaders").iterdir()):
        if source.suffix in {".vert", ".frag", ".comp"}:
            subprocess.run(["glslc", source, "-o", f"{source}.spv"], check=True)
    (HERE / "example.foz").write_bytes(FILE_HEADER + b"".join(record().entries.values()))


if __name__ == "__main__":
    main()
