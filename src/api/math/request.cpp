#include "api/math/request.hpp"

#include <fmt/format.h>

#include "detect/target.hpp"
#include "device/checked_work.hpp"
#include "device/graphs/capture.hpp"
#include "device/memory/allocations.hpp"
#include "loader/lent_buffer.hpp"
#include "loader/refusal.hpp"
#include "report/text.hpp"

namespace warpcheck::math {
namespace {

using device::CallError;
using device::Error;

// Options that select launches go by kernels, so they select no call, though each is still checked.
void count_as_launch(const report::Selection& selection) {
  report::JournalWriter* journal = report::JournalWriter::of_this_process();
  if (journal == nullptr) return;
  journal->add(report::Counter::launches);
  if (!selection.kernels.empty() || selection.skipped_launches != 0)
    journal->add(report::Counter::unselected_launches);
}

const char* cause_of(Error error) {
  if (error >= Error::capture_unsupported && error <= Error::captured_event)
    return "it cannot be part of the stream capture that is under way";
  return error == Error::invalid_handle ? "its stream does not exist" : "the device turned it down";
}

}  // namespace

int Request::run(const Form& form, void (*body)(Request&, void*), void* closure) {
  int status = form.statuses->failed;
  const Error error =
      device::Call::run({.name = form.name.c_str(), .works_in_callback = true}, [&](device::Call& call) {
        Request request(call, form, status);
        try {
          body(request, closure);
        } catch (const CallError& failure) {
          if (failure.is_reported) throw;
          request.reject(status, cause_of(failure.error));
        }
      });
  if (error == Error::called_after_fork) {
    loader::refuse(form.name + " is called in a process that was forked from one that had used CUDA",
                   "fork before the first CUDA call, or start the child with exec or posix_spawn");
  }
  return error == Error::none ? 0 : status;
}

void Request::reject(int status, const std::string& reason) {
  // Programs try out combinations of types, and fall back on others.
  const bool is_error = computes_ && status != form_.statuses->not_supported;
  status_ = status;
  call_.fail(Error::invalid_value, report::Kind::api_error, [&](report::Finding& finding) {
    const char* name = form_.statuses->name_of(status);
    finding.severity = is_error ? report::Severity::error : report::Severity::warning;
    finding.message = fmt::format("{} {} {}: {}", form_.name,
                                  computes_ ? "does not run, and gives" : "failed with", name, reason);
    finding.details["call"] = form_.name;
    finding.details["error"] = name;
  });
}

void Request::tolerate(report::Severity severity, const std::string& reason) {
  call_.reporter().note_host(call_.stack(), report::Kind::api_error, 1, [&](report::Finding& finding) {
    finding.severity = severity;
    finding.message =
        fmt::format("{} is given what it does not allow, though it gives no error: {}", form_.name, reason);
    finding.details["call"] = form_.name;
  });
}

void Request::refuse(const std::string& what) const {
  loader::refuse(fmt::format("{} is not supported with {}", form_.name, what),
                 "run this program on a GPU; the manual lists what is supported of each library");
}

void Request::reject_handle(std::string_view argument, uintptr_t handle) {
  reject(form_.statuses->bad_handle,
         argument_named(argument) + (handle == 0 ? " is null" : " has been destroyed, or was never created"));
}

void Request::require_at_least(std::string_view argument, int64_t value, int64_t least) {
  if (value < least)
    reject_value(fmt::format("argument `{}` is {}, but must be at least {}", argument, value, least));
}

void Request::require_within(std::string_view argument, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most)
    reject_value(fmt::format("argument `{}` is {}, which it cannot be here", argument, value));
}

void Request::require_given(std::string_view argument, const void* pointer) {
  if (pointer == nullptr) reject_value(argument_named(argument) + " is null");
}

void Request::wait_as_freeing_does() {
  if (!call_.platform().captures.empty()) return;
  try {
    device::wait_for_context(call_, call_.context());
  } catch (const CallError&) {  // NOLINT(bugprone-empty-catch): a failed kernel does not keep a handle alive.
  }
}

std::byte* Request::on_host(std::string_view argument, const void* pointer, size_t size, bool is_written) {
  require_given(argument, pointer);
  const uint64_t address = device::address_of(pointer);
  const machine::Allocation* allocation = device::allocation_at(call_, address);
  if (allocation == nullptr && !call_.memory().is_device_address(address))
    return static_cast<std::byte*>(const_cast<void*>(pointer));
  if (allocation != nullptr && allocation->is_host_visible() && allocation->region.contains(address, size)) {
    // It is the host's own access, and may race with work that is under way.
    loader::LentBuffer(pointer, size).note_used(size, is_written);
    return allocation->region.data + (address - allocation->region.address);
  }
  status_ = form_.statuses->invalid_value;
  call_.fail(Error::invalid_value, report::Kind::invalid_address, [&](report::Finding& finding) {
    finding.subject = argument_named(argument);
    finding.details["call"] = form_.name;
    finding.message =
        fmt::format("{} uses {} on the host, which cannot reach that memory", form_.name, finding.subject);
    finding.help = "pass the host's own memory here; a scalar in device memory needs the device pointer mode";
    if (const machine::Allocation* meant = call_.memory().nearest(address))
      detect::add_history(finding, *meant, call_.reporter());
  });
}

Matrix Request::taken_from_host(std::string_view argument, const void* pointer, Type type, int64_t count) {
  const size_t size = count * size_of(type);
  const std::byte* bytes = on_host(argument, pointer, size, false);
  return {
      .type = type, .rows = count, .on_host = std::make_shared<std::vector<std::byte>>(bytes, bytes + size)};
}

Matrix Request::returned_to_host(std::string_view argument, void* pointer, Type type) {
  require_given(argument, pointer);
  const auto bytes = std::make_shared<std::vector<std::byte>>(size_of(type));
  returned_.push_back({std::string(argument), pointer, bytes});
  return {.type = type, .on_host = bytes};
}

void Request::submit_work(StreamHandle stream, device::CheckedWork::Function work) {
  if (device::CallbackServer::is_this_thread())
    reject(form_.statuses->failed, "a host function on a stream must not call CUDA");
  const bool is_awaited = waits_ || !returned_.empty();
  if (is_awaited) device::forbid_on_capturing(device::stream_for_work(call_, stream));
  const device::OperationPtr operation = device::submit_checked(
      call_, stream,
      [&settings = call_.platform().settings, work = std::move(work)](device::CheckedMemory& memory) {
        count_as_launch(settings.selection);
        work(memory);
      });
  if (is_awaited) device::wait_for(call_, operation);
  for (const auto& [argument, pointer, bytes] : returned_)
    std::ranges::copy(*bytes, on_host(argument, pointer, bytes->size(), true));
}

void Request::submit(StreamHandle stream, int64_t batch_size, Job::Step step) {
  submit_work(stream, [batch_size, step = std::move(step)](device::CheckedMemory& memory) {
    Job::run(memory, batch_size, step);
  });
}

std::string argument_named(std::string_view name) { return fmt::format("argument `{}`", name); }

Matrix on_device(std::string name, const void* pointer, Type type, int64_t count) {
  return {.name = std::move(name),
          .pointer = device::address_of(pointer),
          .type = type,
          .rows = count,
          .shape = report::counted(count, "element")};
}

}  // namespace warpcheck::math
