// Faults through textures, surfaces and CUDA arrays.
#include "case.cuh"

constexpr int kSide = 8;
const cudaChannelFormatDesc kFloats = cudaCreateChannelDesc<float>();

cudaArray_t square_with_rows(size_t rows) {
  cudaArray_t array = nullptr;
  cudaMallocArray(&array, &kFloats, kSide, kSide, cudaArraySurfaceLoadStore);
  const std::vector<float> ones(kSide * rows, 1);
  cudaMemcpy2DToArray(array, 0, 0, ones.data(), kSide * 4, kSide * 4, rows, cudaMemcpyHostToDevice);
  return array;
}

cudaResourceDesc resource_of(cudaArray_t array) { return {cudaResourceTypeArray, {{array}}}; }

cudaTextureObject_t texture_of(const cudaResourceDesc& resource) {
  cudaTextureDesc sampler{};
  sampler.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampler, nullptr);
  return texture;
}

cudaSurfaceObject_t surface_of(const cudaResourceDesc& resource) {
  cudaSurfaceObject_t surface = 0;
  cudaCreateSurfaceObject(&surface, &resource);
  return surface;
}

__global__ void read_freed(cudaTextureObject_t texture, float* out) {
  // expect: use-after-free "CUDA array"
  *out = tex2D<float>(texture, 1, 1);
}

CASE(freed_array) {
  const cudaArray_t array = square_with_rows(kSide);
  const cudaTextureObject_t texture = texture_of(resource_of(array));
  float* out = allocate<float>(1);
  // related: freed
  if (!fixed) cudaFreeArray(array);
  read_freed<<<1, 1>>>(texture, out);
  return all_equal(out, 1, 1.F);
}

__global__ void read_destroyed(const volatile int* go, cudaTextureObject_t texture, float* out) {
  while (*go == 0) continue;
  // expect: use-after-free "texture object that has been destroyed"
  *out = tex2D<float>(texture, 1, 1);
}

// An object may be destroyed while a kernel that was launched earlier still uses it.
CASE(destroyed_object) {
  const cudaTextureObject_t texture = texture_of(resource_of(square_with_rows(kSide)));
  float* out = allocate<float>(1);
  int* go = nullptr;
  cudaMallocHost(&go, sizeof *go);
  *go = 0;
  // related: destroyed
  if (!fixed) cudaDestroyTextureObject(texture);
  read_destroyed<<<1, 1>>>(go, texture, out);
  cudaDestroyTextureObject(texture);
  *static_cast<volatile int*>(go) = 1;
  return all_equal(out, 1, 1.F);
}

__global__ void read_unmade(cudaTextureObject_t texture, float* out) {
  // expect: invalid-address "none has that handle"
  *out = tex2D<float>(texture, 1, 1);
}

CASE(object_never_made) {
  float* out = allocate<float>(1);
  read_unmade<<<1, 1>>>(fixed ? texture_of(resource_of(square_with_rows(kSide))) : 0, out);
  return all_equal(out, 1, 1.F);
}

__global__ void blend_rows(cudaTextureObject_t texture, float y, float* out) {
  // expect: uninitialized
  *out = tex2D<float>(texture, 1, y);
}

// At a texel's centre its neighbours have no weight.
CASE(filter_reaches_unset_row) {
  float* out = allocate<float>(1);
  blend_rows<<<1, 1>>>(texture_of(resource_of(square_with_rows(4))), fixed ? 3.5F : 4.F, out);
  return all_equal(out, 1, 1.F);
}

__global__ void fetch_last(cudaTextureObject_t texture, float* out) {
  // expect: out-of-bounds "512-byte allocation"
  *out = tex1Dfetch<float>(texture, 128);
}

// Past the texture's own size, a fetch gives zero.
CASE(texture_larger_than_memory) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {filled(128, 1.F), kFloats, fixed ? 512U : 2048U};
  float* out = allocate<float>(1);
  fetch_last<<<1, 1>>>(texture_of(resource), out);
  return all_equal(out, 1, 0.F);
}

__global__ void paint(cudaSurfaceObject_t surface) {
  // expect: out-of-bounds "outside a surface" "byte 32 of a row of 32, row 1 of 8"
  surf2Dwrite(2.F, surface, static_cast<int>(threadIdx.x * 4), 1);
}

CASE(surface_overrun) {
  const cudaArray_t array = square_with_rows(0);
  paint<<<1, fixed ? kSide : kSide + 1>>>(surface_of(resource_of(array)));
  std::vector<float> row(kSide);
  cudaMemcpy2DFromArray(row.data(), kSide * 4, array, 0, 1, kSide * 4, 1, cudaMemcpyDeviceToHost);
  return row == std::vector<float>(kSide, 2);
}

__global__ void shift_down(cudaTextureObject_t from, cudaSurfaceObject_t to) {
  // related: conflicting access
  const float value = tex2D<float>(from, 0.5F, static_cast<float>(blockIdx.x) + 0.5F);
  // expect: data-race
  surf2Dwrite(value + 1, to, 0, static_cast<int>(blockIdx.x) + 1);
}

CASE(filter_in_place) {
  const cudaResourceDesc source = resource_of(square_with_rows(kSide));
  shift_down<<<kSide - 1, 1>>>(texture_of(source),
                               surface_of(fixed ? resource_of(square_with_rows(0)) : source));
  return cudaDeviceSynchronize() == cudaSuccess;
}

CASE(copy_wider_than_array) {
  const std::vector<float> ones(4 * kSide * kSide, 1);
  const cudaArray_t array = square_with_rows(0);
  const size_t width = fixed ? kSide * 4 : kSide * 16;
  // expect: out-of-bounds "goes outside a CUDA array" "bytes 0 to 127, and there are 32"
  return cudaMemcpy2DToArray(array, 0, 0, ones.data(), width, width, 2, cudaMemcpyDefault) == cudaSuccess;
}
