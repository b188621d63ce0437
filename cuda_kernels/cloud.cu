// Packs the trusted points, in row order, into the bytes of a PointCloud2. One warp a row.

struct __align__(16) Point {
  float x, y, z;
  u32 looks;

  using Confidence = Field<0, 8>;
  using Intensity = Field<8, 8>;
};

KERNEL(TILE_THREADS)
pack(const u8* __restrict__ images, const u32* __restrict__ marks, const u32* __restrict__ summary,
     const float* __restrict__ rays, Point* __restrict__ points, int height, int width,
     int min_disparity, float focal_baseline, float cx_offset) {
  const int y = blockIdx.x * TILE_ROWS + threadIdx.y, lane = threadIdx.x;
  if (y >= height) return;
  u32 written = 0;
#pragma unroll 1
  for (int above = lane; above < y; above += WARP) written += summary[SUMMARY_ROWS + above];
  written = warp_sum(written);

#pragma unroll 1
  for (int start = 0; start < width; start += WARP) {
    const int x = start + lane;
    const u32 mark = x < width ? marks[mad16(y, width, x)] : 0;
    const u32 grey = x < width ? images[mad16(y, width, x)] : 0;
    const u32 present = __ballot_sync(ALL_LANES, Mark::IsPoint::of(mark));
    if (Mark::IsPoint::of(mark)) {
      const float disparity = to_disparity(Mark::Steps::of(mark), min_disparity);
      const float z = to_depth(disparity, focal_baseline, cx_offset);
      points[written + __popc(present & ((1u << lane) - 1))] = {
          __fmul_rn(z, rays[x]), __fmul_rn(z, rays[width + y]), z,
          Point::Confidence::put(Mark::Confidence::of(mark)) | Point::Intensity::put(grey)};
    }
    written += __popc(present);
  }
}
