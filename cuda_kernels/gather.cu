// Copies a pair that is already on the GPU, with any strides, to where the stages read it. One
// thread a pixel of both images.

KERNEL(TILE_THREADS)
gather(const u8* __restrict__ left, const u8* __restrict__ right, i64 left_down, i64 left_across,
       i64 right_down, i64 right_across, u8* __restrict__ images, int height, int width) {
  const int y = blockIdx.y * TILE_ROWS + threadIdx.y, x = blockIdx.x * WARP + threadIdx.x;
  if (y >= height || x >= width) return;
  images[y * width + x] = left[y * left_down + x * left_across];
  images[(height + y) * width + x] = right[y * right_down + x * right_across];
}
