#include "gpu/context.hpp"

#include <atomic>
#include <utility>

namespace warpcheck::gpu {
namespace {

constexpr size_t kSlotsAtOnce = 8192;

constexpr const char* kHeapProbe = R"(.version 6.3
.target sm_70
.address_size 64
.extern .func (.param .b64 result) malloc(.param .b64 size);
.extern .func free(.param .b64 pointer);
.visible .entry warpcheck_find_heap(.param .b64 answer) {
  .reg .b64 found, place;
  .param .b64 size;
  .param .b64 result;
  .param .b64 pointer;
  st.param.b64 [size], 16;
  call.uni (result), malloc, (size);
  ld.param.b64 found, [result];
  ld.param.b64 place, [answer];
  st.global.b64 [place], found;
  st.param.b64 [pointer], found;
  call.uni free, (pointer);
  ret;
})";

}  // namespace

Context::Context(Memory& memory) : memory_(memory) {
  CUdevice device = 0;
  int minor = 0;
  WARPCHECK_DRIVER(cuCtxGetCurrent)(&handle_);
  WARPCHECK_DRIVER(cuCtxGetDevice)(&device);
  WARPCHECK_DRIVER(cuDeviceGetAttribute)(&arch_, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  WARPCHECK_DRIVER(cuDeviceGetAttribute)(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  arch_ = arch_ * 10 + minor;
}

void Context::add_variable(uint64_t address, uint64_t size) const {
  const BlockPtr& known = memory_.allocation_at(address);
  if (size == 0) return;
  if (known == nullptr || known->is_freed() || known->start != address || known->size != size)
    memory_.add({.start = address,
                 .size = size,
                 .kind = machine::MemoryKind::variable,
                 .is_vague = true,
                 .context = number_});
}

// The driver keeps what it has compiled in its own cache on disk.
CUmodule Context::compile(const std::string& text) const {
  std::string log(1024, '\0');
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array values{static_cast<void*>(log.data()), reinterpret_cast<void*>(log.size() - 1)};
  CUmodule module = nullptr;
  const OutsideCapture outside;
  if (const CUresult error = WARPCHECK_DRIVER(cuModuleLoadDataEx)(&module, text.c_str(), options.size(),
                                                                  options.data(), values.data())) {
    log.resize(log.find_first_of(std::string_view("\n\0", 2)));
    throw DriverError("its checked form does not compile" + (log.empty() ? "" : ": " + log), error);
  }
  return module;
}

std::pair<std::span<rewrite::FaultSlot>, uint64_t> Context::take_slots(size_t count) {
  if (!pages_ || count > free_slots_.size()) {
    const size_t slots = std::max(count + 1, kSlotsAtOnce);
    const SharedPages pages(slots * sizeof(rewrite::FaultSlot));
    pages_ = pages;
    free_slots_ = {pages.host<rewrite::FaultSlot>() + 1, slots - 1};
    if (signal_ == nullptr) signal_on_device_ = pages.on_device(signal_ = pages.host<uint32_t>());
  }
  const std::span taken = free_slots_.first(count);
  free_slots_ = free_slots_.subspan(count);
  return {taken, pages_->on_device(taken.data())};
}

Table& Context::table() {
  if (!table_) memory_.follow(table_.emplace());
  return *table_;
}

// No call of the driver's says where the heap lies. It is within its own size of any block of it.
void Context::find_heap() {
  if (std::exchange(has_found_heap_, true)) return;
  auto [answer, address] = take_slots(1);
  const OutsideCapture outside;
  CUfunction probe = nullptr;
  CUstream stream = nullptr;
  std::array<void*, 1> arguments{&address};
  size_t size = 0;
  constexpr const char* kFailure = "the device's heap was not found";
  require(WARPCHECK_DRIVER(cuModuleGetFunction)(&probe, compile(kHeapProbe), "warpcheck_find_heap"),
          kFailure);
  require(WARPCHECK_DRIVER(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING), kFailure);
  require(WARPCHECK_DRIVER(cuLaunchKernel)(probe, 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(), nullptr),
          kFailure);
  WARPCHECK_DRIVER(cuStreamSynchronize)(stream);
  WARPCHECK_DRIVER(cuStreamDestroy)(stream);
  WARPCHECK_DRIVER(cuCtxGetLimit)(&size, CU_LIMIT_MALLOC_HEAP_SIZE);
  const uint64_t found = answer[0].threads;
  size = 2 * size + (size_t{4} << 20);
  if (found > size) memory_.add_in_gaps(found - size, found + size);
}

bool Context::take_signal() {
  return signal_ != nullptr && std::atomic_ref(*signal_).load() != 0 &&
         std::atomic_ref(*signal_).exchange(0) != 0;
}

void Context::end() {
  has_ended = true;
  if (table_) memory_.forget(*table_);
}

}  // namespace warpcheck::gpu
