"""The process around the kernels: their compiler, and the allocator."""
