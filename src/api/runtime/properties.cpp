// What a program can ask about a device and the runtime.
#include "api/runtime/properties.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstring>

namespace warpcheck::runtime {
namespace {

// CUDA 12 and 13 lay out cudaDeviceProp differently, and one process may hold programs built with either.
struct Attribute {
  int name;
  int value;
  size_t offset_in_12 = 0;  // 0 for none.
  size_t offset_in_13 = 0;
};

constexpr int kHostPoolsSupported = 144;  // New in CUDA 13.
constexpr size_t kSizeIn12 = 1032;
constexpr size_t kSizeIn13 = 1008;

// Any other attribute is 0.
std::vector<Attribute> device_attributes(const Card& card, int device) {
  return {
      {cudaDevAttrMaxThreadsPerBlock, 1024, 320, 320},
      {cudaDevAttrMaxBlockDimX, 1024, 324, 324},
      {cudaDevAttrMaxBlockDimY, 1024, 328, 328},
      {cudaDevAttrMaxBlockDimZ, 64, 332, 332},
      {cudaDevAttrMaxGridDimX, INT32_MAX, 336, 336},
      {cudaDevAttrMaxGridDimY, 65535, 340, 340},
      {cudaDevAttrMaxGridDimZ, 65535, 344, 344},
      {cudaDevAttrMaxSharedMemoryPerBlock, kDefaultSharedLimit, 296, 296},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, card.most_shared(), 696, 672},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, card.shared_per_multiprocessor, 640, 624},
      {cudaDevAttrReservedSharedMemoryPerBlock, card.reserved_shared, 720, 696},
      {cudaDevAttrTotalConstantMemory, 65536, 352, 352},
      {cudaDevAttrWarpSize, 32, 308, 308},
      {cudaDevAttrMaxPitch, INT32_MAX, 312, 312},
      {cudaDevAttrMaxRegistersPerBlock, 65536, 304, 304},
      {cudaDevAttrMaxRegistersPerMultiprocessor, 65536, 648, 632},
      {cudaDevAttrMultiProcessorCount, card.multiprocessors, 388, 384},
      {cudaDevAttrMaxThreadsPerMultiProcessor, card.threads_per_multiprocessor, 624, 604},
      {cudaDevAttrMaxBlocksPerMultiprocessor, card.blocks_per_multiprocessor, 712, 688},
      {cudaDevAttrComputeCapabilityMajor, card.arch / 10, 360, 360},
      {cudaDevAttrComputeCapabilityMinor, card.arch % 10, 364, 364},
      {cudaDevAttrClockRate, 1'000'000, 348, 0},
      {cudaDevAttrMemoryClockRate, 1'000'000, 608, 0},
      {cudaDevAttrGlobalMemoryBusWidth, 256, 612, 592},
      {cudaDevAttrL2CacheSize, 4 << 20, 616, 596},
      {cudaDevAttrMaxPersistingL2CacheSize, card.arch >= 80 ? 3 << 20 : 0, 620, 600},
      {cudaDevAttrMaxAccessPolicyWindowSize, card.arch >= 80 ? 128 << 20 : 0, 716, 692},
      {cudaDevAttrSingleToDoublePrecisionPerfRatio, 2, 668, 0},
      {cudaDevAttrPciBusId, device + 1, 584, 568},
      {cudaDevAttrGpuOverlap, 1, 384, 0},
      {cudaDevAttrAsyncEngineCount, 2, 600, 584},
      {cudaDevAttrConcurrentKernels, 1, 576, 560},
      {cudaDevAttrStreamPrioritiesSupported, 1, 628, 608},
      {cudaDevAttrCanMapHostMemory, 1, 400, 392},
      {cudaDevAttrUnifiedAddressing, 1, 604, 588},
      {cudaDevAttrManagedMemory, 1, 652, 636},
      {cudaDevAttrConcurrentManagedAccess, 1, 676, 656},
      {cudaDevAttrHostRegisterSupported, 1, 728, 704},
      {cudaDevAttrHostRegisterReadOnlySupported, 1, 736, 712},
      {cudaDevAttrCanUseHostPointerForRegisteredMem, 1, 684, 664},
      {cudaDevAttrGlobalL1CacheSupported, 1, 632, 612},
      {cudaDevAttrLocalL1CacheSupported, 1, 636, 616},
      {cudaDevAttrComputePreemptionSupported, 1, 680, 660},
      {cudaDevAttrCooperativeLaunch, 1, 688, 668},
      {cudaDevAttrMemoryPoolsSupported, 1, 744, 720},
      {cudaDevAttrTextureAlignment, 512, 368, 368},
      {cudaDevAttrTexturePitchAlignment, 32, 376, 376},
      {cudaDevAttrSurfaceAlignment, 512, 568, 552},
      {cudaDevAttrMaxTexture1DWidth, 131072, 408, 396},
      {cudaDevAttrMaxTexture1DLinearWidth, 1 << 28, 416, 0},
      {cudaDevAttrMaxTexture2DWidth, 131072, 420, 404},
      {cudaDevAttrMaxTexture2DHeight, 65536, 424, 408},
      {cudaDevAttrMaxTexture2DLinearWidth, 131072, 436, 420},
      {cudaDevAttrMaxTexture2DLinearHeight, 65000, 440, 424},
      {cudaDevAttrMaxTexture2DLinearPitch, 2'097'120, 444, 428},
      {cudaDevAttrMaxTexture3DWidth, 16384, 456, 440},
      {cudaDevAttrMaxTexture3DHeight, 16384, 460, 444},
      {cudaDevAttrMaxTexture3DDepth, 16384, 464, 448},
      {cudaDevAttrMaxTextureCubemapWidth, 32768, 480, 464},
      {cudaDevAttrMaxTexture1DLayeredWidth, 32768, 484, 468},
      {cudaDevAttrMaxTexture1DLayeredLayers, 2048, 488, 472},
      {cudaDevAttrMaxTexture2DLayeredWidth, 32768, 492, 476},
      {cudaDevAttrMaxTexture2DLayeredHeight, 32768, 496, 480},
      {cudaDevAttrMaxTexture2DLayeredLayers, 2048, 500, 484},
      {cudaDevAttrMaxSurface1DWidth, 32768, 512, 496},
      {cudaDevAttrMaxSurface2DWidth, 131072, 516, 500},
      {cudaDevAttrMaxSurface2DHeight, 65536, 520, 504},
      {cudaDevAttrMaxSurface3DWidth, 16384, 524, 508},
      {cudaDevAttrMaxSurface3DHeight, 16384, 528, 512},
      {cudaDevAttrMaxSurface3DDepth, 16384, 532, 516},
      {cudaDevAttrMaxTexture2DGatherWidth, 32768, 448, 432},
      {cudaDevAttrMaxTexture2DGatherHeight, 32768, 452, 436},
      {cudaDevAttrMaxTexture1DMipmappedWidth, 32768, 412, 400},
      {cudaDevAttrMaxTexture2DMipmappedWidth, 32768, 428, 412},
      {cudaDevAttrMaxTexture2DMipmappedHeight, 32768, 432, 416},
      {cudaDevAttrMaxTextureCubemapLayeredWidth, 32768, 504, 488},
      {cudaDevAttrMaxTextureCubemapLayeredLayers, 2046, 508, 492},
      {cudaDevAttrMaxSurface1DLayeredWidth, 32768, 536, 520},
      {cudaDevAttrMaxSurface1DLayeredLayers, 2048, 540, 524},
      {cudaDevAttrMaxSurface2DLayeredWidth, 32768, 544, 528},
      {cudaDevAttrMaxSurface2DLayeredHeight, 32768, 548, 532},
      {cudaDevAttrMaxSurface2DLayeredLayers, 2048, 552, 536},
      {cudaDevAttrMaxSurfaceCubemapWidth, 32768, 556, 540},
      {cudaDevAttrMaxSurfaceCubemapLayeredWidth, 32768, 560, 544},
      {cudaDevAttrMaxSurfaceCubemapLayeredLayers, 2046, 564, 548},
      {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 1},
      {cudaDevAttrHostNumaId, -1},
      {cudaDevAttrHostNumaMemoryPoolsSupported, 1},
      {kHostPoolsSupported, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR, 1},
  };
}

// Fills in a cudaDeviceProp as that major version of CUDA lays it out.
void describe_device(const Call& call, char* bytes, int major, int device) {
  const Card& card = call.platform().card;
  const uint64_t memory = call.memory().capacity();
  std::memset(bytes, 0, major == 12 ? kSizeIn12 : kSizeIn13);
  name_of_card(card).copy(bytes, sizeof(cudaDeviceProp::name) - 1);
  std::ranges::copy(uuid_of_device(device).bytes, bytes + offsetof(cudaDeviceProp, uuid));
  std::memcpy(bytes + offsetof(cudaDeviceProp, totalGlobalMem), &memory, sizeof memory);
  for (const Attribute& known : device_attributes(card, device)) {
    const size_t offset = major == 12 ? known.offset_in_12 : known.offset_in_13;
    if (offset != 0) std::memcpy(bytes + offset, &known.value, sizeof known.value);
  }
}

}  // namespace

int attribute_of(const Card& card, int attribute, int device) {
  require(attribute >= 1 && attribute < cudaDevAttrMax);
  for (const Attribute& known : device_attributes(card, device)) {
    if (known.name == attribute) return known.value;
  }
  return 0;
}

std::string name_of_card(const Card& card) {
  return "warpcheck CPU device (sm_" + std::to_string(card.arch) + ')';
}

void add_property_calls(Calls& calls) {
  calls.add("cudaRuntimeGetVersion",
            [](Call&, int* version) {
              given(version) = major_version == 12 ? 12090 : std::max(CUDART_VERSION, 13000);
            },
            {.works_in_callback = true});
  calls.add_alias("cudaDriverGetVersion", "cudaRuntimeGetVersion");
  calls.add("cudaDeviceGetAttribute", [](Call& call, int* value, int attribute, int device) {
    given(value) = attribute_of(call.platform().card, attribute, call.checked_device(device));
  });
  calls.add("cudaGetDeviceProperties@13", [](Call& call, char* properties, int device) {
    describe_device(call, &given(properties), 13, call.checked_device(device));
  });
  calls.add("cudaGetDeviceProperties_v2", [](Call& call, char* properties, int device) {
    describe_device(call, &given(properties), 12, call.checked_device(device));
  });
  calls.add("cudaDeviceGetByPCIBusId", [](Call& call, int* device, const char* text) {
    // It is "domain:bus:device.function", and either the domain or the function may be left out.
    const bool has_domain = std::ranges::count(std::string_view(&given(text)), ':') == 2;
    const char* bus = has_domain ? std::strchr(text, ':') + 1 : text;
    given(device) = call.checked_device(static_cast<int>(std::strtol(bus, nullptr, 16)) - 1);
  });
  calls.add("cudaDeviceGetPCIBusId", [](Call& call, char* text, int size, int device) {
    std::snprintf(&given(text), std::max(size, 0), "0000:%02X:00.0", call.checked_device(device) + 1);
  });
}

}  // namespace warpcheck::runtime
