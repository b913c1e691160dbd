#include "api/driver/errors.hpp"

#include "api/driver/calls.hpp"

namespace warpcheck::driver {
namespace {

// The runtime has the driver's words for the codes that they share.
const char* description_of_code(int code) {
  if (name_of(code) == nullptr) return nullptr;
  const char* text = runtime::text_of(static_cast<cudaError_t>(code));
  return std::string_view(text).starts_with("cuda") ? name_of(code) : text;
}

template <auto Describe>
CUresult give_text(const api::Arguments& arguments) {
  const auto text = api::argument_at<const char**>(arguments, 1);
  if (text == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *text = Describe(api::argument_at<int>(arguments, 0));
  return *text != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

// The runtime's codes have the driver's numbers, but for those that only the runtime has.
CUresult code_of(Error error) {
  if (error == Error::invalid_function) return CUDA_ERROR_INVALID_HANDLE;
  const int code = runtime::code_of(error);
  return name_of(code) != nullptr ? static_cast<CUresult>(code) : CUDA_ERROR_INVALID_VALUE;
}

const char* name_of(int code) {
#define WARPCHECK_RESULT(name) \
  if (code == (name)) return #name;
  WARPCHECK_RESULT(CUDA_SUCCESS)
#include "result_names.inc"
  return nullptr;
}

void add_error_calls(Calls& calls) {
  calls.add_plain("cuGetErrorName", give_text<name_of>);
  calls.add_plain("cuGetErrorString", give_text<description_of_code>);
}

}  // namespace warpcheck::driver
