#include "api/driver/calls.hpp"
#include "api/runtime/properties.hpp"

namespace warpcheck::driver {
namespace {

CUdevprop first_properties_of(const Card& card, int device) {
  const auto get = [&](CUdevice_attribute attribute) {
    return runtime::attribute_of(card, attribute, device);
  };
  return {get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
           get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
          {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
           get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
          get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
          get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY),
          get(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
          get(CU_DEVICE_ATTRIBUTE_MAX_PITCH),
          get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
          get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
          get(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)};
}

}  // namespace

void add_device_calls(Calls& calls) {
  calls.add_twin("cuDeviceGetCount", "cudaGetDeviceCount");
  calls.add_twins({"DeviceCanAccessPeer", "DeviceGetAttribute", "DeviceGetByPCIBusId",
                   "DeviceGetP2PAttribute", "DeviceGetPCIBusId", "ProfilerStart", "ProfilerStop"});
  calls.add("cuDeviceGet",
            [](Call& call, int* device, int ordinal) { given(device) = call.checked_device(ordinal); });
  calls.add("cuDeviceGetName", [](Call& call, char* name, int size, int device) {
    call.checked_device(device);
    require(size > 0);
    std::snprintf(&given(name), size, "%s", runtime::name_of_card(call.platform().card).c_str());
  });
  calls.add("cuDeviceGetUuid_v2", [](Call& call, CUuuid* uuid, int device) {
    given(uuid) = runtime::uuid_of_device(call.checked_device(device));
  });
  calls.add("cuDeviceTotalMem_v2", [](Call& call, size_t* bytes, int device) {
    call.checked_device(device);
    given(bytes) = call.memory().capacity();
  });
  calls.add("cuDeviceComputeCapability", [](Call& call, int* major, int* minor, int device) {
    call.checked_device(device);
    given(major) = call.platform().card.arch / 10;
    given(minor) = call.platform().card.arch % 10;
  });
  calls.add("cuDeviceGetProperties", [](Call& call, CUdevprop* properties, int device) {
    given(properties) = first_properties_of(call.platform().card, call.checked_device(device));
  });
  calls.add("cuDeviceGetExecAffinitySupport", [](Call& call, int* is_supported, int /*type*/, int device) {
    call.checked_device(device);
    given(is_supported) = 0;
  });
}

}  // namespace warpcheck::driver
