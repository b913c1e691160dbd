// Prints what textures and surfaces give, a line for each setting. A real GPU's lines are recorded beside
// this file. An argument sets the number of points at which each is read.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include <cuda_fp16.h>

enum Shape { kLinear, kPitched, k1D, k2D, k3D, kLayered1D, kLayered2D, kCube, kLayeredCube };
enum Fetch { kPlain, kLevel, kGradient, kGather, kOffset, kIndexed };

struct Setting {
  std::string name;
  Shape shape = k2D;
  cudaChannelFormatDesc format{32, 32, 32, 32, cudaChannelFormatKindFloat};
  cudaTextureDesc sampler{};
  Fetch fetch = kPlain;
  unsigned levels = 0;
  int marks = -1;  // If 0 or 1, texels are set so that the result shows the weights in slices of that parity.
  cudaExtent extent{10, 6, 4};
};

template <class T>
__device__ T fetch_at(cudaTextureObject_t texture, Shape shape, Fetch fetch, float4 at, int layer) {
  if (fetch == kGather) return tex2Dgather<T>(texture, at.x, at.y, 1);
  if (fetch == kGradient) return tex2DGrad<T>(texture, at.x, at.y, {at.w / 8, 0}, {0, at.w / 16});
  if (fetch == kLevel) return tex2DLod<T>(texture, at.x, at.y, at.w);
  if (shape == kLinear) return tex1Dfetch<T>(texture, static_cast<int>(at.x));
  if (shape == k1D) return tex1D<T>(texture, at.x);
  if (shape == k3D) return tex3D<T>(texture, at.x, at.y, at.z);
  if (shape == kLayered1D) return tex1DLayered<T>(texture, at.x, layer);
  if (shape == kLayered2D) return tex2DLayered<T>(texture, at.x, at.y, layer);
  if (shape == kCube) return texCubemap<T>(texture, at.x, at.y, at.z);
  if (shape == kLayeredCube) return texCubemapLayered<T>(texture, at.x, at.y, at.z, layer);
  return tex2D<T>(texture, at.x, at.y);
}

__global__ void sample(cudaTextureObject_t texture, Shape shape, Fetch fetch, bool is_float, float4* points) {
  float4& at = points[blockIdx.x];
  const int layer = static_cast<int>(blockIdx.x % 7) - 1;
  if (fetch == kOffset) {
    asm("tex.2d.v4.f32.f32 {%0,%1,%2,%3}, [%4, {%0,%1}], {-2,1};"
        : "+f"(at.x), "+f"(at.y), "=f"(at.z), "=f"(at.w)
        : "l"(texture));
  } else if (fetch == kIndexed) {
    asm("tex.2d.v4.f32.s32 {%0,%1,%2,%3}, [%4, {%5,%6}];"
        : "=f"(at.x), "=f"(at.y), "=f"(at.z), "=f"(at.w)
        : "l"(texture), "r"(static_cast<int>(at.x)), "r"(static_cast<int>(at.y)));
  } else if (is_float) {
    at = fetch_at<float4>(texture, shape, fetch, at, layer);
  } else {
    reinterpret_cast<uint4&>(at) = fetch_at<uint4>(texture, shape, fetch, at, layer);
  }
}

// Reads around the edges, and then writes there.
template <class T, cudaSurfaceBoundaryMode Mode>
__global__ void touch(cudaSurfaceObject_t surface, Shape shape, unsigned* out) {
  for (int step = 0; step < 24; ++step) {
    const int x = (step % 2 != 0 ? step - 4 : 40 / static_cast<int>(sizeof(T)) - step / 4) *
                  static_cast<int>(sizeof(T));
    const int y = step * 5 % 8 - 1;
    const int z = step % 6 - 1;
    const T value = static_cast<T>(0x0101010101010101ULL * step);
    if (out != nullptr) {
      out[step] = shape == k1D          ? surf1Dread<T>(surface, x, Mode)
                  : shape == k2D        ? surf2Dread<T>(surface, x, y, Mode)
                  : shape == k3D        ? surf3Dread<T>(surface, x, y, z, Mode)
                  : shape == kLayered1D ? surf1DLayeredread<T>(surface, x, z, Mode)
                  : shape == kCube      ? surfCubemapread<T>(surface, x, y, z, Mode)
                                        : surf2DLayeredread<T>(surface, x, y, z, Mode);
      continue;
    }
    if (shape == k1D) surf1Dwrite(value, surface, x, Mode);
    if (shape == k2D) surf2Dwrite(value, surface, x, y, Mode);
    if (shape == k3D) surf3Dwrite(value, surface, x, y, z, Mode);
    if (shape == kLayered1D) surf1DLayeredwrite(value, surface, x, z, Mode);
    if (shape == kCube) surfCubemapwrite(value, surface, x, y, z, Mode);
    if (shape == kLayered2D) surf2DLayeredwrite(value, surface, x, y, z, Mode);
  }
}

int point_count = 6;

float between(std::mt19937& random, float low, float high) {
  return static_cast<float>(low + static_cast<double>(high - low) * random() / 4294967296.0);
}

void show(const std::string& name, const void* device_words, size_t count) {
  std::vector<unsigned> words(count);
  cudaMemcpy(words.data(), device_words, count * 4, cudaMemcpyDefault);
  std::printf("%s:", name.c_str());
  for (const unsigned word : words) std::printf(" %x", word);
  const cudaError_t error = cudaGetLastError();
  std::printf("%s\n", error != cudaSuccess ? cudaGetErrorName(error) : "");
}

size_t texel_size(const cudaChannelFormatDesc& format) {
  return (format.x + format.y + format.z + format.w) / 8;
}

std::vector<char> texels(const Setting& setting, cudaExtent extent, std::mt19937& random) {
  std::vector<char> bytes(extent.width * extent.height * extent.depth * texel_size(setting.format));
  const size_t size = setting.format.x / 8;
  for (size_t index = 0; index < bytes.size() / size; ++index) {
    const unsigned bits = random();
    float value = between(random, -100, 100);
    if (setting.marks >= 0) {
      const size_t row = index / 4 / extent.width;
      value = index % 4 == index / 4 % 2 + row % 2 * 2 &&
              static_cast<int>(row / extent.height % 2) == setting.marks;
    }
    const __half half = __float2half(value);
    const bool is_float = setting.format.f == cudaChannelFormatKindFloat;
    std::memcpy(&bytes[index * size],
                !is_float   ? static_cast<const void*>(&bits)
                : size == 2 ? static_cast<const void*>(&half)
                            : &value,
                size);
  }
  return bytes;
}

cudaExtent filled(cudaExtent extent) {
  return {extent.width, std::max<size_t>(extent.height, 1), std::max<size_t>(extent.depth, 1)};
}

cudaExtent fill(cudaArray_t array, const Setting& setting, std::mt19937& random) {
  cudaExtent extent{};
  cudaArrayGetInfo(nullptr, &extent, nullptr, array);
  extent = filled(extent);
  std::vector<char> bytes = texels(setting, extent, random);
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {bytes.data(), extent.width * texel_size(setting.format), extent.width, extent.height};
  copy.dstArray = array;
  copy.extent = extent;
  copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&copy);
  return extent;
}

cudaResourceDesc resource_for(const Setting& setting, std::mt19937& random, unsigned flags = 0) {
  const auto [width, height, depth] = setting.extent;
  const Shape shape = setting.shape;
  cudaResourceDesc resource{};
  if (shape == kLinear || shape == kPitched) {
    const std::vector<char> bytes = texels(setting, {32, height, 1}, random);
    void* memory = nullptr;
    cudaMalloc(&memory, bytes.size());
    cudaMemcpy(memory, bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
    resource.resType = shape == kLinear ? cudaResourceTypeLinear : cudaResourceTypePitch2D;
    if (shape == kLinear) resource.res.linear = {memory, setting.format, width * texel_size(setting.format)};
    if (shape == kPitched)
      resource.res.pitch2D = {memory, setting.format, width, height, 32 * texel_size(setting.format)};
    return resource;
  }
  cudaExtent extent{width, shape == k1D || shape == kLayered1D ? 0 : height, shape <= k2D ? 0 : depth};
  if (shape >= kCube) extent = {height, height, shape == kCube ? 6U : 18U};
  flags |= (shape >= kCube ? cudaArrayCubemap : 0) | (shape > k3D && shape != kCube ? cudaArrayLayered : 0) |
           (setting.fetch == kGather ? cudaArrayTextureGather : 0);
  if (setting.levels == 0) {
    cudaMalloc3DArray(&resource.res.array.array, &setting.format, extent, flags);
    fill(resource.res.array.array, setting, random);
    return resource;
  }
  resource.resType = cudaResourceTypeMipmappedArray;
  cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &setting.format, extent, setting.levels, flags);
  for (unsigned level = 0; level < setting.levels; ++level) {
    cudaArray_t array = nullptr;
    cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level);
    Setting own = setting;
    if (setting.marks >= 0) own.marks = static_cast<int>(level % 2) == setting.marks ? 0 : 1;
    fill(array, own, random);
  }
  return resource;
}

// Some are on a grid, so that ties are met.
std::vector<float4> points_for(const Setting& setting, std::mt19937& random) {
  std::vector<float4> points(point_count);
  for (int index = 0; index < point_count; ++index) {
    const auto along = [&](size_t size) {
      const float scale = setting.sampler.normalizedCoords != 0 ? 1 : static_cast<float>(size);
      const float at = setting.shape >= kCube ? between(random, -1, 1)
                       : index % 2 == 0       ? between(random, 0, scale)
                                              : between(random, -1.5F * scale, 2.5F * scale);
      return index % 3 == 2 ? std::round(at * 512) / 512 : at;
    };
    points[index] = {along(setting.extent.width), along(setting.extent.height), along(setting.extent.depth),
                     between(random, -0.5, 3.5)};
  }
  return points;
}

void show_texture(const Setting& setting) {
  std::mt19937 random(1);
  const cudaResourceDesc resource = resource_for(setting, random);
  cudaTextureObject_t texture = 0;
  if (cudaCreateTextureObject(&texture, &resource, &setting.sampler, nullptr) != cudaSuccess)
    return show(setting.name, nullptr, 0);
  random.seed(2);
  const std::vector<float4> points = points_for(setting, random);
  float4* results = nullptr;
  cudaMalloc(&results, points.size() * sizeof(float4));
  cudaMemcpy(results, points.data(), points.size() * sizeof(float4), cudaMemcpyHostToDevice);
  const bool is_float = setting.format.f == cudaChannelFormatKindFloat ||
                        setting.sampler.readMode == cudaReadModeNormalizedFloat;
  sample<<<point_count, 1>>>(texture, setting.shape, setting.fetch, is_float, results);
  show(setting.name, results, points.size() * 4);
}

const char* const kShapes[] = {"linear", "pitched", "1d", "2d", "3d", "a1d", "a2d", "cube", "acube"};

Setting setting_for(const std::string& name, Shape shape, bool is_filtered, bool is_normalized, int mode) {
  Setting setting{name + ' ' + kShapes[shape] + (is_filtered ? " filtered" : " point") +
                      (is_normalized ? " normalized " : " ") +
                      std::vector{"wrap", "clamp", "mirror", "border"}[mode],
                  shape};
  for (auto& own : setting.sampler.addressMode) own = static_cast<cudaTextureAddressMode>(mode);
  setting.sampler.filterMode = is_filtered ? cudaFilterModeLinear : cudaFilterModePoint;
  setting.sampler.normalizedCoords = is_normalized;
  return setting;
}

void show_addressing() {
  for (int choice = 0; choice < 9 * 16; ++choice) {
    Setting setting =
        setting_for("weights", static_cast<Shape>(choice / 16), choice & 8, choice & 4, choice & 3);
    if ((choice & 8) != 0) setting.marks = 0;
    setting.sampler.borderColor[1] = 2;
    show_texture(setting);
  }
  for (const Fetch fetch : {kGather, kOffset, kIndexed}) {
    for (int choice = 0; choice < 16; choice += fetch == kGather ? 1 : 3) {
      Setting setting = setting_for(fetch == kGather   ? "gather"
                                    : fetch == kOffset ? "offset"
                                                       : "indexed",
                                    k2D, choice & 8, choice & 4, choice & 3);
      setting.fetch = fetch;
      if (fetch != kGather && (choice & 8) != 0) setting.marks = 0;
      show_texture(setting);
    }
  }
  for (const size_t width : {1000, 8192, 50002}) {
    Setting setting = setting_for("width " + std::to_string(width), k1D, true, true, 0);
    setting.extent.width = width;
    setting.marks = 0;
    show_texture(setting);
  }
  Setting odd = setting_for("odd weights", k3D, true, false, 1);
  odd.marks = 1;
  show_texture(odd);
}

void show_formats() {
  for (const auto kind :
       {cudaChannelFormatKindSigned, cudaChannelFormatKindUnsigned, cudaChannelFormatKindFloat}) {
    for (int choice = 0; choice < 3 * 8; ++choice) {
      const int bits = 8 << choice / 8;
      const bool is_wide = (choice & 4) != 0;
      if (kind == cudaChannelFormatKindFloat && bits == 8) continue;
      Setting setting = setting_for(
          "suf"[kind] + std::to_string(bits) + (is_wide ? "x4" : "") + (choice & 2 ? " scaled" : ""), k2D,
          choice & 1, false, is_wide ? 1 : 3);
      setting.format = cudaCreateChannelDesc(bits, is_wide * bits, is_wide * bits, is_wide * bits, kind);
      setting.sampler.readMode = choice & 2 ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
      for (float& channel : setting.sampler.borderColor) channel = 0.3F;
      show_texture(setting);
    }
  }
  show_texture(setting_for("f32x4", k1D, true, false, 1));
  show_texture(setting_for("f32x4", k3D, true, false, 1));
}

void show_mipmaps() {
  for (int choice = 0; choice < 16; ++choice) {
    Setting setting = setting_for(std::string(choice & 8 ? "gradient" : "level") +
                                      (choice & 2 ? " blended" : "") + (choice & 4 ? " biased" : ""),
                                  k2D, choice & 1, true, 1);
    setting.fetch = choice & 8 ? kGradient : kLevel;
    setting.levels = 3;
    setting.extent = {16, 8, 0};
    setting.marks = 0;
    setting.sampler.mipmapFilterMode = choice & 2 ? cudaFilterModeLinear : cudaFilterModePoint;
    setting.sampler.mipmapLevelBias = choice & 4 ? 0.25F : 0;
    setting.sampler.maxMipmapLevelClamp = choice & 4 ? 1.75F : 9;
    setting.sampler.disableTrilinearOptimization = (choice & 4) == 0;
    show_texture(setting);
  }
}

template <class T, cudaSurfaceBoundaryMode Mode>
void show_surface(Shape shape) {
  Setting setting{std::string("surface ") + kShapes[shape] +
                      (Mode == cudaBoundaryModeZero ? " zero " : " clamp ") + std::to_string(sizeof(T)),
                  shape, cudaCreateChannelDesc<unsigned>()};
  std::mt19937 random(1);
  const cudaResourceDesc resource = resource_for(setting, random, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t surface = 0;
  cudaCreateSurfaceObject(&surface, &resource);
  unsigned* results = nullptr;
  cudaMalloc(&results, 48 * 4);
  touch<T, Mode><<<1, 1>>>(surface, shape, results);
  touch<T, Mode><<<1, 1>>>(surface, shape, nullptr);
  touch<T, Mode><<<1, 1>>>(surface, shape, results + 24);
  show(setting.name, results, 48);
}

int main(int argc, char** argv) {
  if (argc > 1) point_count = std::stoi(argv[1]);
  show_addressing();
  show_formats();
  show_mipmaps();
  for (const Shape shape : {k1D, k2D, k3D, kLayered1D, kLayered2D, kCube}) {
    show_surface<unsigned, cudaBoundaryModeZero>(shape);
    show_surface<unsigned, cudaBoundaryModeClamp>(shape);
    show_surface<unsigned char, cudaBoundaryModeClamp>(shape);
    show_surface<unsigned long long, cudaBoundaryModeZero>(shape);
  }
}
