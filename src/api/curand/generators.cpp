// cuRAND's host API. The library's own generators for the host give the numbers that it gives on a GPU, so
// each generator of the program is one of those, whose numbers are stored as work on its stream.
#include <fmt/format.h>

#include "api/math/library.hpp"
#include "device/memory/allocations.hpp"
#include "loader/detour.hpp"
#include "loader/refusal.hpp"
#include "report/text.hpp"

namespace warpcheck::math::random {
namespace {

enum Status : int {
  kNotInitialized = 101,
  kAllocationFailed = 102,
  kTypeError = 103,
  kOutOfRange = 104,
  kLengthNotMultiple = 105,
  kLaunchFailure = 201,
};

const char* name_of_status(int status) {
  switch (status) {
    case kNotInitialized:
      return "CURAND_STATUS_NOT_INITIALIZED";
    case kAllocationFailed:
      return "CURAND_STATUS_ALLOCATION_FAILED";
    case kTypeError:
      return "CURAND_STATUS_TYPE_ERROR";
    case kOutOfRange:
      return "CURAND_STATUS_OUT_OF_RANGE";
    case kLengthNotMultiple:
      return "CURAND_STATUS_LENGTH_NOT_MULTIPLE";
    case kLaunchFailure:
      return "CURAND_STATUS_LAUNCH_FAILURE";
    default:
      return "CURAND_STATUS_INTERNAL_ERROR";
  }
}

const Originals* latest_originals = nullptr;

class Generator {
 public:
  explicit Generator(bool is_for_host) : is_on_host(is_for_host) {}
  Generator(const Generator&) = delete;
  Generator& operator=(const Generator&) = delete;
  ~Generator() {
    if (own_ != nullptr) call("curandDestroyGenerator");
  }

  int create(int kind) {
    constexpr int kFirstQuasirandom = 200;
    is_quasirandom = kind >= kFirstQuasirandom;
    return call_original("curandCreateGeneratorHost", &own_, kind);
  }
  template <class... Arguments>
  int call(std::string_view name, Arguments... arguments) const {
    return call_original(name, own_, arguments...);
  }

  const bool is_on_host;
  bool is_quasirandom = false;
  StreamHandle stream;

 private:
  template <class... Parameters>
  int call_original(std::string_view name, Parameters... arguments) const {
    const auto found = originals_.find(name);
    if (found == originals_.end() || found->second == nullptr) {
      loader::refuse(
          fmt::format("{} is not supported in this build of cuRAND, whose own code cannot be kept", name),
          "use the shared library of CUDA 12.9 or 13, on x86-64");
    }
    originals_in_use = &originals_;
    const int status = reinterpret_cast<int (*)(Parameters...)>(found->second)(arguments...);
    originals_in_use = nullptr;
    return status;
  }

  const Originals& originals_ = *latest_originals;
  void* own_ = nullptr;
};
using GeneratorHandle = Handle<Generator>;

void require_success(Request& request, int status) {
  if (status == 0) return;
  request.reject(
      status, status == kLengthNotMultiple
                  ? "the count must be a multiple of the dimensions, and even for pseudorandom normal numbers"
              : status == kTypeError ? "the kind of generator does not allow it"
                                     : "the library turns down its arguments");
}

template <class... Parameters>
void generate(Request& request, GeneratorHandle handle, void* output, size_t count,
              Parameters... parameters) {
  request.computes();
  request.object("generator", handle);
  const std::shared_ptr<Generator> generator = request.objects<Generator>().share(handle);
  const auto fill = [=, name = request.form().name](void* numbers) {
    return generator->call(name, numbers, count, parameters...);
  };
  const detect::Operand operand{.name = argument_named("outputPtr"),
                                .pointer = device::address_of(output),
                                .element_size = size_of(request.type()),
                                .steps = {{count}},
                                .shape = report::counted(count, "number")};
  const uint64_t size = operand.reach().size();
  if (generator->is_on_host)
    return require_success(request,
                           fill(count != 0 ? request.on_host("outputPtr", output, size, true) : output));
  // They are drawn now, since the next call may change the generator. A count that cannot fit is only
  // reported.
  const machine::Allocation* allocation = request.call().memory().find(operand.pointer);
  const bool may_fit = allocation != nullptr && size / 2 <= allocation->region.size;
  auto drawn = std::make_shared<std::vector<std::byte>>(may_fit ? size : 0);
  if (may_fit) require_success(request, fill(drawn->data()));
  if (count == 0) return;
  request.submit_work(generator->stream, [=](device::CheckedMemory& memory) {
    std::byte* numbers = memory.write(operand);
    // When a graph is launched again, a GPU gives the same quasirandom numbers, but new pseudorandom ones.
    if (drawn->empty() && may_fit) fill(numbers);
    std::ranges::copy(*drawn, numbers);
    if (!generator->is_quasirandom) *drawn = std::vector<std::byte>();
  });
}

template <class Value>
void forward(Request& request, GeneratorHandle handle, Value value) {
  require_success(request, request.object("generator", handle).call(request.form().name, value));
}

template <class Real>
void add_normal_calls(Calls& calls, const std::string& ending, Type type) {
  calls.add("curandGenerate?" + ending, std::array{Variant{"Normal", type}, Variant{"LogNormal", type}},
            [](Request& request, GeneratorHandle handle, void* output, size_t count, Real mean,
               Real deviation) { generate(request, handle, output, count, mean, deviation); });
}

void add_calls(Calls& calls) {
  calls.add("curandCreateGenerator?", std::array{Variant{""}, Variant{.letters = "Host", .flavour = 1}},
            [](Request& request, GeneratorHandle* handle, int kind) {
              GeneratorHandle& place = request.given("generator", handle);
              auto generator = std::make_shared<Generator>(request.flavour() != 0);
              require_success(request, generator->create(kind));
              place = request.objects<Generator>().add(std::move(generator));
            });
  calls.add("curandDestroyGenerator", [](Request& request, GeneratorHandle handle) {
    const bool is_on_host = request.object("generator", handle).is_on_host;
    request.objects<Generator>().remove(handle);
    if (!is_on_host) request.wait_as_freeing_does();
  });
  calls.add("curandSetStream", [](Request& request, GeneratorHandle handle, StreamHandle stream) {
    request.object("generator", handle).stream = stream;
  });
  calls.add(
      "curandSet?", std::array{Variant{"PseudoRandomGeneratorSeed"}, Variant{"GeneratorOffset"}},
      [](Request& request, GeneratorHandle handle, uint64_t value) { forward(request, handle, value); });
  calls.add("curandSetGeneratorOrdering", [](Request& request, GeneratorHandle handle, int ordering) {
    // The dynamic ordering differs from one GPU to the next, and a host has none.
    constexpr int kDefault = 101;
    constexpr int kDynamic = 104;
    const bool is_replaced = ordering == kDynamic && !request.object("generator", handle).is_on_host;
    forward(request, handle, is_replaced ? kDefault : ordering);
  });
  calls.add(
      "curandSetQuasiRandomGeneratorDimensions",
      [](Request& request, GeneratorHandle handle, unsigned value) { forward(request, handle, value); });
  calls.add("curandGenerateSeeds", [](Request& request, GeneratorHandle handle) {
    require_success(request, request.object("generator", handle).call(request.form().name));
  });

  calls.add("curandGenerate?",
            std::array{Variant{"", CUDA_R_32I}, Variant{"LongLong", CUDA_R_64I},
                       Variant{"Uniform", CUDA_R_32F}, Variant{"UniformDouble", CUDA_R_64F}},
            [](Request& request, GeneratorHandle handle, void* output, size_t count) {
              generate(request, handle, output, count);
            });
  add_normal_calls<float>(calls, "", CUDA_R_32F);
  add_normal_calls<double>(calls, "Double", CUDA_R_64F);
  calls.add("curandGenerate?", std::array{Variant{"Poisson", CUDA_R_32I}},
            [](Request& request, GeneratorHandle handle, void* output, size_t count, double lambda) {
              generate(request, handle, output, count, lambda);
            });
}

void keep_originals(std::span<const loader::Function> functions) {
  auto* originals = new Originals;
  for (const loader::Function& function : functions) {
    if (calls_of(kCurand).entries().contains(function.name) && !originals->contains(function.name))
      (*originals)[function.name] = loader::original_of(std::span(&function.address, 1));
  }
  latest_originals = originals;
}

}  // namespace
}  // namespace warpcheck::math::random

namespace warpcheck::math {

const Library kCurand{
    .title = "cuRAND",
    .marker = "curandCreateGenerator",
    .functions = "curand[A-Z]*",
    .harmless = "curandGet* curand*Distribution",
    .statuses = {random::kNotInitialized, random::kOutOfRange, random::kTypeError, random::kLaunchFailure,
                 random::name_of_status},
    .add_calls = random::add_calls,
    .keep_originals = random::keep_originals,
};

}  // namespace warpcheck::math
