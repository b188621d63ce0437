"""The CUDA back end: the host side of the kernels in cuda_kernels/."""
