#include "library/opencl/signature.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "report/text.hpp"

namespace warpcheck::library::opencl {
namespace {

// These are the names in checks.cl.
constexpr std::string_view kLog = "wc_log";
constexpr std::string_view kLaunch = "wc_launch";
constexpr std::string_view kStopped = "wc_stopped";
constexpr const char* kBufferPrefix = "wc_buffer_";

using BufferParameter = std::array<uint64_t, 2>;

}  // namespace

Signature::Signature(const Caller& caller, _cl_kernel* kernel)
    : caller_(caller), kernel_(kernel), name_(about(caller, kernel).text(kKernelFunctionName)) {
  const auto count = about(caller, kernel).value<unsigned>(kKernelNumArgs);
  for (unsigned index = 0; index < count; ++index) {
    std::string parameter = about(caller, kernel, index).text(kKernelArgName);
    (has_checks() || parameter == kLog ? added_ : own_).push_back(std::move(parameter));
  }
  for (const std::string& parameter : added_) {
    if (parameter == kLog || parameter == kLaunch || parameter == kStopped || parameter == kBufferPrefix)
      continue;
    if (!parameter.starts_with(kBufferPrefix))
      refuse(kInvalidKernelArgs, fmt::format("`{}` follows WC_CHECKS", parameter), "put WC_CHECKS last");
    const std::string listed = parameter.substr(std::string_view(kBufferPrefix).size());
    if (std::ranges::find(own_, listed) == own_.end())
      refuse(kInvalidKernelArgs, fmt::format("WC_CHECKS lists `{}`, which is no parameter", listed));
  }
}

void Signature::refuse(int error, const std::string& message, std::string help) const {
  throw_error(error,
              {.kind = report::Kind::invalid_launch,
               .message = fmt::format("{} in `{}`: {}", warpcheck::opencl::error_name(error), name_, message),
               .stack = {frame_of(caller_.place)},
               .help = std::move(help)});
}

template <class T>
void Signature::set_added(std::string_view name, const T& value) const {
  const auto found = std::ranges::find(added_, name);
  if (found == added_.end()) return;
  const auto index = static_cast<unsigned>(own_.size() + (found - added_.begin()));
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  check(caller_.api.set_argument(kernel_, index, sizeof(T), static_cast<const void*>(&value)),
        "clSetKernelArg", caller_.place);
}

uint64_t Signature::bytes_of(unsigned index, detail::opencl_argument argument) const {
  const auto space = about(caller_, kernel_, index).value<unsigned>(kKernelArgAddressQualifier);
  if (space == kKernelArgAddressPrivate)
    refuse(kInvalidKernelArgs, fmt::format("WC_CHECKS lists `{}`, which is no buffer", own_[index]));
  if (space == kKernelArgAddressLocal) return argument.size;
  _cl_mem* buffer = argument.value == nullptr ? nullptr : *static_cast<_cl_mem* const*>(argument.value);
  if (buffer != nullptr) return about(caller_, buffer).value<size_t>(kMemSize);
  // A failed read would go to its first element.
  if (space == kKernelArgAddressConstant)
    refuse(kInvalidArgValue,
           fmt::format("`{}` is a checked constant buffer, so it cannot be null", own_[index]));
  return 0;
}

void Signature::set(unsigned index, detail::opencl_argument argument) const {
  if (index >= own_.size()) {
    refuse(kInvalidArgIndex,
           fmt::format("it has {}, and so no index {}", report::counted(own_.size(), "parameter"), index));
  }
  if (const int error = caller_.api.set_argument(kernel_, index, argument.size, argument.value)) {
    refuse(error, fmt::format("`{}` (argument {}) was given {}", own_[index], index + 1,
                              report::counted(argument.size, "byte")));
  }
  const std::string size_name = kBufferPrefix + own_[index];
  if (std::ranges::find(added_, size_name) != added_.end())
    set_added(size_name, BufferParameter{bytes_of(index, argument), index});
}

void Signature::set_log(_cl_mem* log, uint32_t launch_site) const {
  set_added(kLog, log);
  set_added(kLaunch, launch_site);
  set_added(kStopped, int32_t{0});
  set_added(kBufferPrefix, BufferParameter{});
}

}  // namespace warpcheck::library::opencl

namespace warpcheck::detail {

using namespace library::opencl;

void set_opencl_argument(opencl_caller caller, _cl_kernel* kernel, unsigned index, opencl_argument argument) {
  Signature(caller, kernel).set(index, argument);
}

void set_opencl_arguments(opencl_caller caller, _cl_kernel* kernel,
                          std::initializer_list<opencl_argument> arguments) {
  const Signature signature(caller, kernel);
  if (const size_t wanted = signature.own_parameters().size(); arguments.size() != wanted) {
    signature.refuse(kInvalidKernelArgs, fmt::format("it takes {}, but was given {}",
                                                     report::counted(wanted, "argument"), arguments.size()));
  }
  unsigned index = 0;
  for (const opencl_argument& argument : arguments) signature.set(index++, argument);
}

}  // namespace warpcheck::detail
