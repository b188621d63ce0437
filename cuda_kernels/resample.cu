// Rectification and row correction in one bilinear resampling, and the limits of the view.

// One coordinate of the sources down a column of a mesh's square.
struct Source {
  int exact, step, last;

  INLINE Source(const int* __restrict__ nodes, int pitch, int across, int size) {
    const int top = nodes[0] * MESH_STEP + (nodes[1] - nodes[0]) * across;
    const int bottom = nodes[pitch] * MESH_STEP + (nodes[pitch + 1] - nodes[pitch]) * across;
    exact = top * MESH_STEP, step = bottom - top, last = (size - 1) * SOURCE_STEPS - 1;
  }

  // In 1/SOURCE_STEPS px, and far enough inside the image to have a next pixel.
  INLINE u32 next() {
    const int steps = min(max(exact >> SOURCE_SHIFT, 0), last);
    exact += step;
    return steps;
  }
};

INLINE u32 blend(u32 first, u32 second, u32 weight, u32 rounding = 0) {
  return mad16(first, SOURCE_STEPS - weight, mad16(second, weight, rounding));
}

// The four pixels around a source.
struct Square {
  u32 corners[4], across, down;

  INLINE void load(const u8* __restrict__ image, u32 width, u32 x, u32 y) {
    const u8* const upper = image + mad16(y / SOURCE_STEPS, width, x / SOURCE_STEPS);
    const u8* const lower = upper + width;
    corners[0] = upper[0], corners[1] = upper[1], corners[2] = lower[0], corners[3] = lower[1];
    across = x % SOURCE_STEPS, down = y % SOURCE_STEPS;
  }

  // The CPU drops two bits between the blends, to stay within 16.
  INLINE u32 interpolate() const {
    const u32 above = blend(corners[0], corners[1], across) >> 2;
    const u32 below = blend(corners[2], corners[3], across) >> 2;
    return blend(above, below, down, 128) >> 8;
  }
};

// Blurs a pixel down its column as much as interpolating at `y` would, but leaves it in place.
INLINE u32 soften(u32 above, u32 own, u32 below, u32 y) {
  const u32 weight = mad16(y % SOURCE_STEPS, SOURCE_STEPS - y % SOURCE_STEPS) >> SOFTENING_SHIFT;
  return mad16(own, 256 - 2 * weight, mad16(above + below, weight, 128)) >> 8;
}

// A thread walks down one column of a mesh's square; blockIdx.z is the image.
KERNEL(RESAMPLE_THREADS)
resample(const u8* __restrict__ images, const int* __restrict__ mesh, u8* __restrict__ resampled,
         int height, int width, int first_side) {
  const u32 side = blockIdx.z, x = blockIdx.x * RESAMPLE_THREADS + threadIdx.x;
  const int top = blockIdx.y * MESH_STEP;
  if (x >= u32(width)) return;
  const u32 pitch = u32(width + 2 * MESH_STEP - 1) / MESH_STEP;
  const u32 plane = mad16(u32(height + 2 * MESH_STEP - 1) / MESH_STEP, pitch);
  const u32 node = mad16(blockIdx.y, pitch, x / MESH_STEP) + (side || first_side ? 2 * plane : 0);
  const u32 start = side ? mad16(height, width) : 0;
  Source down(mesh + node + plane, pitch, x % MESH_STEP, height);

  u32 pixels[MESH_STEP];
  if (side < u32(first_side)) {
    u32 column[MESH_STEP + 2];
#pragma unroll
    for (int i = 0; i < MESH_STEP + 2; ++i)
      column[i] = images[mad16(min(max(top + i - 1, 0), height - 1), width, x)];
#pragma unroll
    for (int i = 0; i < MESH_STEP; ++i)
      pixels[i] = soften(column[i], column[i + 1], column[i + 2], down.next());
  } else {
    Source across(mesh + node, pitch, x % MESH_STEP, width);
    Square squares[MESH_STEP];  // all loaded first, so that their waits for memory overlap
#pragma unroll
    for (Square& square : squares) square.load(images + start, width, across.next(), down.next());
#pragma unroll
    for (int i = 0; i < MESH_STEP; ++i) pixels[i] = squares[i].interpolate();
  }
  u8* out = resampled + mad16(top, width, start + x);
#pragma unroll
  for (int i = 0; i < MESH_STEP; ++i, out += u32(width))
    if (top + i < height) *out = pixels[i];
}

// The cells of a row that each image has in view.
struct __align__(16) Spans {
  int left_first, left_stop, right_first, right_stop;
};

// Takes the answer from each cell that lies, or whose match lies, outside the view.
// One thread a cell.
KERNEL(TILE_THREADS)
confine(const Spans* __restrict__ spans, Grade* grades, int height, int width, int min_disparity) {
  const Frame frame(height, width);
  const int row = blockIdx.y * TILE_ROWS + threadIdx.y, column = blockIdx.x * 32 + threadIdx.x;
  if (row >= frame.rows || column >= frame.columns) return;
  const Spans span = spans[row];
  Grade& grade = grades[row * frame.columns + column];
  if (column >= span.left_first && column < span.left_stop) {
    if (span.right_stop - span.right_first == frame.columns) return;
    const int right_x = 2 * column - min_disparity - grade.disparity() / CELL_STEPS;
    const int match = min(max(right_x >> 1, 0), frame.columns - 1);
    if (match >= span.right_first && match < span.right_stop) return;
  }
  grade.looks &= ~Grade::Confidence::MASK;
}
