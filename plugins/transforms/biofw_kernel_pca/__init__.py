"""Kernel principal component analysis."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "transform",
            "kernel-pca",
            "biofw_kernel_pca.kernel_pca:KernelPca",
            "Principal components in a kernel's feature space, optionally whitened.",
        )
    ]
