#include "library/opencl/calls.hpp"

#include "library/delivery.hpp"

namespace warpcheck {
namespace {

// From 0 down, and from kInvalidValue down.
// clang-format off
constexpr std::array kFailures{
    "SUCCESS", "DEVICE_NOT_FOUND", "DEVICE_NOT_AVAILABLE", "COMPILER_NOT_AVAILABLE",
    "MEM_OBJECT_ALLOCATION_FAILURE", "OUT_OF_RESOURCES", "OUT_OF_HOST_MEMORY",
    "PROFILING_INFO_NOT_AVAILABLE", "MEM_COPY_OVERLAP", "IMAGE_FORMAT_MISMATCH",
    "IMAGE_FORMAT_NOT_SUPPORTED", "BUILD_PROGRAM_FAILURE", "MAP_FAILURE", "MISALIGNED_SUB_BUFFER_OFFSET",
    "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST", "COMPILE_PROGRAM_FAILURE", "LINKER_NOT_AVAILABLE",
    "LINK_PROGRAM_FAILURE", "DEVICE_PARTITION_FAILED", "KERNEL_ARG_INFO_NOT_AVAILABLE"};
constexpr std::array kMisuses{
    "INVALID_VALUE", "INVALID_DEVICE_TYPE", "INVALID_PLATFORM", "INVALID_DEVICE", "INVALID_CONTEXT",
    "INVALID_QUEUE_PROPERTIES", "INVALID_COMMAND_QUEUE", "INVALID_HOST_PTR", "INVALID_MEM_OBJECT",
    "INVALID_IMAGE_FORMAT_DESCRIPTOR", "INVALID_IMAGE_SIZE", "INVALID_SAMPLER", "INVALID_BINARY",
    "INVALID_BUILD_OPTIONS", "INVALID_PROGRAM", "INVALID_PROGRAM_EXECUTABLE", "INVALID_KERNEL_NAME",
    "INVALID_KERNEL_DEFINITION", "INVALID_KERNEL", "INVALID_ARG_INDEX", "INVALID_ARG_VALUE",
    "INVALID_ARG_SIZE", "INVALID_KERNEL_ARGS", "INVALID_WORK_DIMENSION", "INVALID_WORK_GROUP_SIZE",
    "INVALID_WORK_ITEM_SIZE", "INVALID_GLOBAL_OFFSET", "INVALID_EVENT_WAIT_LIST", "INVALID_EVENT",
    "INVALID_OPERATION", "INVALID_GL_OBJECT", "INVALID_BUFFER_SIZE", "INVALID_MIP_LEVEL",
    "INVALID_GLOBAL_WORK_SIZE", "INVALID_PROPERTY", "INVALID_IMAGE_DESCRIPTOR",
    "INVALID_COMPILER_OPTIONS", "INVALID_LINKER_OPTIONS", "INVALID_DEVICE_PARTITION_COUNT",
    "INVALID_PIPE_SIZE", "INVALID_DEVICE_QUEUE", "INVALID_SPEC_ID", "MAX_SIZE_RESTRICTION_EXCEEDED"};
// clang-format on
constexpr int kPlatformNotFound = -1001;

}  // namespace

std::string opencl::error_name(int code) {
  const auto failure = static_cast<size_t>(-int64_t{code});
  const auto misuse = static_cast<size_t>(library::opencl::kInvalidValue - int64_t{code});
  if (failure < kFailures.size()) return std::string("CL_") + kFailures[failure];
  if (misuse < kMisuses.size()) return std::string("CL_") + kMisuses[misuse];
  return code == kPlatformNotFound ? "CL_PLATFORM_NOT_FOUND_KHR" : "OpenCL error " + std::to_string(code);
}

void detail::throw_opencl_error(int error, const char* call, source_place place) {
  library::opencl::throw_error(error, library::opencl::describe_error(error, call, place));
}

}  // namespace warpcheck

namespace warpcheck::library::opencl {

report::Finding describe_error(int error, const std::string& call, const detail::source_place& place) {
  report::Finding finding{.kind = report::Kind::api_error,
                          .message = '`' + call + "` failed with " + warpcheck::opencl::error_name(error)};
  if (place.line != 0) finding.stack = {frame_of(place)};
  if (error == kKernelArgInfoNotAvailable) {
    finding.help = "build the program from source, with wc::opencl::build or with -cl-kernel-arg-info";
  }
  return finding;
}

void throw_error(int error, report::Finding finding) {
  throw opencl_error(error, {publish({std::move(finding)})});
}

void check(int result, const char* call, const detail::source_place& place) {
  if (result != kSuccess) detail::throw_opencl_error(result, call, place);
}

}  // namespace warpcheck::library::opencl
