// Making a handle, and its settings.
#include "api/cublas/routine.hpp"
#include "device/graphs/capture.hpp"
#include "device/memory/allocations.hpp"

namespace warpcheck::math::blas {
namespace {

constexpr size_t kWorkspaceAlignment = 256;

template <int Context::* Setting, int Largest>
void add_setting(Calls& calls, const std::string& name) {
  calls.add("cublasSet" + name, [](Request& request, BlasHandle handle, int value) {
    Context& context = request.object("handle", handle);
    request.require_within("mode", value, 0, Largest);
    context.*Setting = value;
  });
  calls.add("cublasGet" + name, [](Request& request, BlasHandle handle, int* value) {
    const Context& context = request.object("handle", handle);
    request.given("mode", value) = context.*Setting;
  });
}

}  // namespace

void add_handle_calls(Calls& calls) {
  calls.add("cublasCreate_v2", [](Request& request, BlasHandle* handle) {
    request.fails_with(kNotInitialized);
    device::forbid_during_capture(request.call());
    request.given("handle", handle) = request.objects<Context>().add(Context());
  });
  calls.add("cublasDestroy_v2", [](Request& request, BlasHandle handle) {
    request.object("handle", handle);
    request.objects<Context>().remove(handle);
    request.wait_as_freeing_does();
  });
  calls.add("cublasSetStream_v2", [](Request& request, BlasHandle handle, StreamHandle stream) {
    Context& context = request.object("handle", handle);
    context.stream = stream;
    context.workspace_size = 0;
  });
  calls.add("cublasGetStream_v2", [](Request& request, BlasHandle handle, StreamHandle* stream) {
    const Context& context = request.object("handle", handle);
    request.given("streamId", stream) = context.stream;
  });
  calls.add("cublasSetWorkspace_v2", [](Request& request, BlasHandle handle, In workspace, size_t size) {
    Context& context = request.object("handle", handle);
    if (device::address_of(workspace) % kWorkspaceAlignment != 0)
      request.tolerate(report::Severity::warning, "argument `workspace` is not aligned to 256 bytes");
    context.workspace = workspace;
    context.workspace_size = workspace != nullptr ? size : 0;
  });
  add_setting<&Context::pointer_mode, 1>(calls, "PointerMode_v2");
  // The rest only choose among a GPU's kernels.
  add_setting<&Context::math_mode, 31>(calls, "MathMode");
  add_setting<&Context::atomics_mode, 1>(calls, "AtomicsMode");
  add_setting<&Context::sm_count_target, INT32_MAX>(calls, "SmCountTarget");
  add_setting<&Context::emulation_strategy, 2>(calls, "EmulationStrategy");
}

}  // namespace warpcheck::math::blas
