// Packs the trusted points, in row order, into the bytes of a PointCloud2. One warp a row.

struct __align__(16) Point {
  float x, y, z;
  u32 confidence;
};

KERNEL(TILE_THREADS)
pack(const Mark* __restrict__ marks, const u32* __restrict__ counts, const float* __restrict__ rays,
     Point* __restrict__ points, int height, int width, int min_disparity, float focal_baseline,
     float cx_offset) {
  const int y = blockIdx.x * TILE_ROWS + threadIdx.y, lane = threadIdx.x;
  if (y >= height) return;
  u32 written = 0;
#pragma unroll 1
  for (int above = lane; above < y; above += 32) written += counts[1 + above] & 0xffff;
  written = warp_sum(written);

#pragma unroll 1
  for (int start = 0; start < width; start += 32) {
    const int x = start + lane;
    const Mark mark = x < width ? marks[y * width + x] : Mark{};
    const u32 present = __ballot_sync(ALL_LANES, mark.is_point);
    if (mark.is_point) {
      const float z = to_depth(to_disparity(mark.steps, min_disparity), focal_baseline, cx_offset);
      points[written + __popc(present & ((1u << lane) - 1))] = {
          __fmul_rn(z, rays[x]), __fmul_rn(z, rays[width + y]), z, mark.confidence};
    }
    written += __popc(present);
  }
}
