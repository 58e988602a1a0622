"""The benchmark's rows: `targets`, each with its goals, and `wide`, which looks for cliffs."""

from dataclasses import replace

from .cases import Dft, Gemm, MatMulInteger, MaxPool, Rfftn, SkipNorm
from .catalogue import CATALOGUE
from .drawn import drawn_rows
from .goals import Goal, Row
from .priorities import PRIORITIES, SQUARE_F16, SQUARE_F32, SQUARES


def beside(aligned):
    """Shapes just off the tile size, and the transpositions, against the aligned rate."""
    off_tile = [replace(aligned, m=size, k=size, n=size) for size in (4095, 4097)]
    transposed = [replace(aligned, trans=trans) for trans in ("A", "B", "AB")]
    return [
        *(Row(case, Goal("baseline", 0.7), baseline=aligned, has_peers=False) for case in off_tile),
        *(Row(case, Goal("baseline", 0.8), baseline=aligned, has_peers=False) for case in transposed),
    ]


TARGETS = [
    *SQUARES,
    Row(Gemm(512, 768, 3072, "f16", bias=True), Goal("ort", 4), Goal("ort", 8), must_without_matrices=Goal("ort", 1.5)),
    Row(Gemm(512, 768, 3072, "f32", bias=True), Goal("ort", 1.4), Goal("ort", 3)),
    Row(Gemm(1, 4096, 16384, "f32", trans="B"), Goal("copy", 0.8), Goal("copy", 0.98)),
    Row(Gemm(1, 4096, 16384, "f16", trans="B"), Goal("copy", 0.8), Goal("copy", 0.98)),
    Row(MatMulInteger(2048, 2048, 2048), Goal("dot", 1), Goal("tera", 500), must_without_matrices=Goal("dot", 0.5)),
    Row(SkipNorm(8192, 4096, "f32"), Goal("copy", 0.85), Goal("copy", 0.98)),
    Row(SkipNorm(8192, 4096, "f16"), Goal("copy", 0.85), Goal("copy", 0.98)),
    Row(MaxPool((32, 64, 112, 112), 3, stride=2, pad=1), Goal("copy", 0.8), Goal("copy", 0.98)),
    Row(MaxPool((32, 64, 112, 112), 2, stride=2), Goal("copy", 0.8), Goal("copy", 0.98)),
    Row(Dft((16384, 1024)), Goal("copy", 0.6), Goal("copy", 0.95)),
    Row(Dft((32768, 400), real=True), Goal("ort", 1.5), Goal("ort", 3)),
    Row(Dft((4096, 1009)), Goal("ort", 15), Goal("ort", 50)),
    Row(Gemm(16, 16, 16), Goal("peer", 10), Goal("peer", 50), queued=500),
    *beside(SQUARE_F16),
    *beside(SQUARE_F32),
]

WIDE_CASES = [
    (Gemm(128, 768, 768, "f32", bias=True), "BERT attention projection"),
    (Gemm(384, 3072, 768, "f16", trans="B", bias=True), "BERT feed-forward, down"),
    (Gemm(256, 384, 1536, "f32", trans="B", bias=True), "MiniLM feed-forward, up"),
    (Gemm(197, 768, 2304, "f16", bias=True), "ViT-B query, key and value"),
    (Gemm(577, 1024, 4096, "f32", bias=True), "ViT-L/336 feed-forward"),
    (Gemm(1500, 384, 1536, "f16", bias=True), "Whisper tiny encoder"),
    (Gemm(1500, 64, 1500, "f16", trans="B"), "Whisper attention scores"),
    (Gemm(1500, 1500, 64, "f32"), "Whisper attention values"),
    (Gemm(77, 768, 320, "f16"), "Stable Diffusion cross-attention keys"),
    (Gemm(4096, 320, 2560, "f16", trans="B", bias=True), "Stable Diffusion feed-forward"),
    (Gemm(1, 768, 50257, "f16", trans="B"), "GPT-2 logits"),
    (Gemm(1, 2048, 8192, "f16"), "Llama 1B decoding"),
    (Gemm(1, 3072, 768, "f32", bias=True), "GPT-2 decoding"),
    (Gemm(2, 4096, 4096, "f16", trans="B"), "Llama 7B decoding, batch 2"),
    (Gemm(4, 2048, 8192, "f32", trans="B"), "Llama 1B decoding, batch 4"),
    (Gemm(8, 4096, 4096, "f16"), "Llama 7B decoding, batch 8"),
    (Gemm(16, 8192, 2048, "f16", trans="B"), "Llama 1B decoding, batch 16"),
    (Gemm(16, 896, 4864, "f32"), "Qwen 0.5B decoding, batch 16"),
    (Gemm(32, 2048, 1000, "f32", trans="B", bias=True), "ResNet-50 classifier"),
    (Gemm(12544, 147, 64, "f32", bias=True, relu=True), "ResNet stem as a product"),
    (Gemm(2048, 16, 4096, "f16"), "LoRA, up"),
    (Gemm(2048, 4096, 16, "f16"), "LoRA, down"),
    (Gemm(262144, 3, 3, "f32", bias=True), "colour transform"),
    (Gemm(3000, 201, 80, "f32"), "mel filter bank"),
    (Gemm(768, 2048, 3072, "f16", trans="A"), "weight gradient"),
    (Gemm(64, 65536, 64, "f32", trans="A"), "covariance of a tall table"),
    (Gemm(1000, 1000, 1000, "f32", trans="AB"), "both transposed"),
    (Gemm(1023, 1025, 1027, "f16", trans="AB"), "both transposed, odd"),
    (MatMulInteger(128, 768, 3072), "quantized BERT feed-forward"),
    (MatMulInteger(197, 768, 768, "u8", "u8"), "quantized ViT-B"),
    (MatMulInteger(1, 4096, 4096, "i8", "i8", zero_points=False), "quantized decoding"),
    (MatMulInteger(8, 2048, 8192), "quantized decoding, batch 8"),
    (MatMulInteger(12544, 147, 64), "quantized ResNet stem"),
    (SkipNorm(8192, 384, "f32"), "MiniLM's width"),
    (SkipNorm(4096, 768, "f16", bias=True), "T5 base"),
    (SkipNorm(2048, 896, "f16"), "Qwen 0.5B"),
    (SkipNorm(1024, 2304, "f32"), "Gemma 2B"),
    (SkipNorm(1, 4096, "f16"), "Llama 7B decoding"),
    (SkipNorm(16, 8192, "f32"), "Llama 70B decoding, batch 16"),
    (SkipNorm(1024, 5120, "f16"), "Llama 13B"),
    (SkipNorm(512, 16384, "f16"), "Llama 405B"),
    (SkipNorm(4096, 1001, "f32"), "an odd width"),
    (MaxPool((1, 64, 112, 112), 3, stride=2, pad=1), "ResNet stem, one image"),
    (MaxPool((4, 64, 224, 224), 2, stride=2, dtype="f16"), "VGG"),
    (MaxPool((32, 96, 55, 55), 3, stride=2), "AlexNet"),
    (MaxPool((32, 192, 28, 28), 3, pad=1), "GoogLeNet"),
    (MaxPool((16, 256, 20, 20), 5, pad=2, dtype="f16"), "YOLOv8 pyramid"),
    (MaxPool((8, 512, 19, 19), 13, pad=6), "YOLOv4 pyramid"),
    (MaxPool((8, 256, 56, 56), 56), "the whole plane"),
    (MaxPool((16, 64, 8000), 4, stride=4), "raw audio"),
    (MaxPool((32, 80, 3001), 3, stride=3), "SincNet"),
    (MaxPool((32, 256, 1024), 1024), "PointNet"),
    (MaxPool((1, 32, 64, 64, 64), 2, stride=2), "3-D U-Net"),
    (MaxPool((2, 192, 16, 28, 28), 3, pad=1, dtype="f16"), "I3D"),
    (Dft((65536, 64)), "Wi-Fi symbols"),
    (Dft((16384, 256), inverse=True), "OFDM modulation"),
    (Dft((8192, 512), real=True), "speech frames"),
    (Dft((8192, 960), real=True), "Opus frames"),
    (Dft((2048, 2048), real=True), "music spectrogram"),
    (Dft((2048, 1536)), "LTE symbols"),
    (Dft((1024, 4096)), "radar range"),
    (Dft((4096, 1000)), "a decimal length"),
    (Dft((256, 16384)), "radio spectrum"),
    (Dft((64, 44100), real=True), "seconds of CD audio"),
    (Dft((32, 65536)), "long convolution"),
    (Dft((2, 1 << 20)), "pulsar search"),
    (Dft((16384, 139)), "5G preambles, a prime"),
    (Dft((2048, 839)), "LTE preambles, a prime"),
    (Dft((64, 10007)), "a large prime"),
    (Dft((1, 1024, 1024), axis=1), "an image's columns"),
    (Dft((32, 128, 512), axis=1), "radar Doppler"),
    (Dft((8, 360, 640), real=True, axis=1), "video columns"),
    (Rfftn((128, 128, 128)), "a turbulence grid"),
    (Rfftn((1080, 1920)), "an HD frame"),
]

# ORT sums a long DFT directly, in one workgroup. jax-js sums a prime factor directly, in one thread.
TOO_SLOW = {
    Dft((64, 44100), real=True): "ort",
    Dft((32, 65536)): "ort",
    Dft((2, 1 << 20)): "ort",
    Dft((64, 10007)): "jax",
}

WIDE = [Row(case, too_slow=TOO_SLOW.get(case, ""), source=source) for case, source in WIDE_CASES]

GROUPS = {
    "drawn": drawn_rows,
    "priorities": lambda seed: PRIORITIES,
    "targets": lambda seed: TARGETS,
    "wide": lambda seed: WIDE,
    "catalogue": lambda seed: CATALOGUE,
}
