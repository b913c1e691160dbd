#include "gpu/launches.hpp"

#include <bit>
#include <cstring>

#include <fmt/format.h>

#include "gpu/fault_reports.hpp"
#include "gpu/process.hpp"
#include "gpu/sampling.hpp"
#include "loader/ample_stack.hpp"
#include "loader/host_stack.hpp"
#include "loader/refusal.hpp"
#include "report/names.hpp"
#include "report/selection.hpp"
#include "report/text.hpp"

// It changes whenever a launch has needed a twin, and so may come to need labels.
extern "C" {
[[gnu::visibility("default")]] uint64_t warpcheck_noted_launches = 0;
}

namespace warpcheck::gpu {
namespace {

using report::Counter;

// Each thread keeps one, so that a launch allocates nothing. It has no destructor, since programs launch
// kernels from their own.
struct Buffers {
  LabelText labels;
  uint64_t latest_number = 0;
  std::vector<std::byte> arguments;
  std::vector<uint64_t> extra;
  std::vector<void*> parameters;
  Decision decision;
};
Buffers& buffers() {
  static thread_local auto* const own = new Buffers;
  return *own;
}

bool is_selected(Process& process, Kernel& kernel) {
  const report::Selection& selection = process.settings.selection;
  if (!kernel.passes_patterns) kernel.passes_patterns = report::passes_patterns(selection, kernel.symbol());
  return *kernel.passes_patterns &&
         report::takes_next(selection, process.launches_past_patterns, kernel.selected_launches);
}

// False if the program has given none, which the driver will tell it.
bool gather_arguments(const Callee& callee, const rewrite::KernelCode& code,
                      std::vector<std::byte>& arguments) {
  const std::vector<ptx::Variable>& parameters = code.kernel().function.parameters;
  arguments.assign(code.arguments_size(), {});
  if (callee.parameters != nullptr) {
    for (size_t index = 0; index < parameters.size(); ++index) {
      if (callee.parameters[index] == nullptr) return false;
      std::memcpy(&arguments[code.argument_offsets()[index]], callee.parameters[index],
                  parameters[index].size);
    }
    return callee.extra == nullptr;
  }
  const void* packed = nullptr;
  size_t size = 0;
  for (void** option = callee.extra; option != nullptr && *option != CU_LAUNCH_PARAM_END; option += 2) {
    if (*option == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = option[1];
    if (*option == CU_LAUNCH_PARAM_BUFFER_SIZE && option[1] != nullptr)
      size = *static_cast<size_t*>(option[1]);
  }
  if (packed != nullptr) std::memcpy(arguments.data(), packed, std::min(size, arguments.size()));
  return packed != nullptr || arguments.empty();
}

std::string checks_of(const Kernel& kernel, const Decision& decision) {
  const rewrite::Plan& plan = decision.twin != nullptr ? decision.twin->plan : rewrite::Plan();
  return fmt::format("{}: {} of {} checked as it runs, {} by a look-up",
                     report::short_name(report::signature_of(kernel.symbol()).name), checks_in(plan),
                     report::counted(kernel.code()->sites().size(), "access", "accesses"),
                     std::ranges::count_if(plan, &rewrite::Check::looks_up));
}

class Launch {
 public:
  Launch(const LaunchRequest& request, const std::function<CUresult(const Callee&)>& start)
      : request_(request), start_(start) {}

  CUresult run() {
    Context* context = process_.catalog.current_context();
    kernel_ = context != nullptr ? process_.catalog.kernel_at(request_.callee.function, *context) : nullptr;
    process_.enrol();
    if (kernel_ == nullptr) return start_own();
    context->may_have_heap |= kernel_->may_allocate();
    if (!is_selected(process_, *kernel_)) return run_unselected();
    if (request_.obstacle != nullptr) return run_unchecked(request_.obstacle);
    if (kernel_->code() == nullptr) return run_unchecked(kernel_->obstacle());
    if (!kernel_->fits(request_.size) || !gather_arguments(request_.callee, *kernel_->code(), own_.arguments))
      return run_unchecked("its launch was not understood");
    Callee callee = request_.callee;
    try {
      kernel_->is_labelled |= own_.labels != nullptr;
      kernel_->decide(request_.size, own_.arguments, own_.decision);
      if (process_.settings.counts_executions && own_.decision.is_new)
        report::note_statistics(checks_of(*kernel_, own_.decision));
      sample_if_wanted();
      if (own_.decision.twin != nullptr) callee = prepare_twin(*own_.decision.twin);
    } catch (const std::runtime_error& error) {
      return run_unchecked(error.what());
    }
    if (const void* into = graph()) process_.graphs.add_launch(into, *kernel_, own_.decision);
    lock_.unlock();
    mirror_copy_.issue(request_.stream);
    const CUresult result = start_(callee);
    if (result == CUDA_SUCCESS) {
      process_.journal.add(Counter::launches);
      return result;
    }
    lock_.lock();
    return callee.function != request_.callee.function
               ? run_unchecked("its checked form does not start (" + name_of(result) + ')')
               : failed(result);
  }

 private:
  const void* graph() {
    if (!graph_) graph_ = request_.is_node ? request_.graph : graph_capturing(request_.stream);
    return *graph_;
  }
  bool runs_now() { return !request_.is_node && graph() == nullptr; }

  CUresult start_own() {
    lock_.unlock();
    const CUresult result = start_(request_.callee);
    lock_.lock();
    return result == CUDA_SUCCESS ? result : failed(result);
  }

  CUresult run_unselected() {
    const CUresult result = start_own();
    for (const Counter counter : {Counter::launches, Counter::unselected_launches})
      process_.journal.add(counter, result == CUDA_SUCCESS ? 1 : 0);
    return result;
  }

  CUresult run_unchecked(const std::string& obstacle) {
    const CUresult result = start_own();
    if (result == CUDA_SUCCESS) process_.count_unchecked(*kernel_, obstacle);
    return result;
  }

  CUresult failed(CUresult error) {
    process_.harvest.after_wait(error);
    const bool is_its_own_fault = error == CUDA_ERROR_INVALID_VALUE || error == CUDA_ERROR_INVALID_HANDLE ||
                                  error == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
                                  error == CUDA_ERROR_INVALID_CLUSTER_SIZE ||
                                  error == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    if (!is_its_own_fault || request_.is_node) return error;
    const machine::CallStack stack{loader::capture_stack()};
    process_.reporter.note_host(stack, report::Kind::invalid_launch, error, [&](report::Finding& finding) {
      finding.kernel = kernel_ != nullptr ? report::signature_of(kernel_->symbol()).name : "";
      finding.launch_shape = detect::shape_of(config_of(request_.size));
      finding.stack = process_.reporter.launch_stack(stack, finding.kernel);
      finding.message = "the launch does not run: the driver gave " + name_of(error);
      finding.help = "run the program without --gpu to see which limit it is past";
    });
    return error;
  }

  void sample_if_wanted() {
    if (!wants_sample(process_.settings, *kernel_) || !runs_now()) return;
    const Sample sample{*kernel_,       request_,
                        own_.arguments, loader::capture_stack(),
                        own_.labels,    kernel_->sampled_launches++};
    lock_.unlock();
    run_sample(sample);
    lock_.lock();
  }

  Callee prepare_twin(LoadedTwin& twin) {
    Context& context = kernel_->context();
    rewrite::ExtraHeader header{.slots = twin.slots_on_device, .signal = context.signal_on_device()};
    if (twin.layout.looks_up) {
      if (context.may_have_heap) context.find_heap();
      Table& table = context.table();
      if (table.has_overflowed())
        throw std::runtime_error("it needs a table of all memory, which has over 262,000 parts");
      header.table = table.address();
      header.mirror = table.mirror();
      if (runs_now()) mirror_copy_ = table.copy_for(request_.stream);
    }
    header.launch = process_.memory.take_launch_number();
    take_note(header.launch);
    process_.harvest.start_thread();

    const auto words = std::bit_cast<std::array<uint64_t, sizeof header / 8>>(header);
    own_.extra.assign(words.begin(), words.end());
    own_.extra.insert(own_.extra.end(), twin.variables.begin(), twin.variables.end());
    for (const auto& [argument, needed] : twin.layout.windows) {
      const rewrite::Room& room = own_.decision.pointee_at(argument).room;
      own_.extra.insert(own_.extra.end(),
                        {room.pointer + room.begin,
                         static_cast<uint64_t>(std::max<int64_t>(room.end - room.begin - needed + 1, 0))});
    }
    own_.parameters.clear();
    for (const uint32_t offset : kernel_->code()->argument_offsets())
      own_.parameters.push_back(own_.arguments.data() + offset);
    own_.parameters.push_back(own_.extra.data());
    return {twin.function, own_.parameters.data()};
  }

  void take_note(uint64_t number) {
    LaunchNote& note = process_.notes.add(number, !runs_now());
    note.size = request_.size;
    note.arguments = own_.arguments;
    note.decision = own_.decision;
    note.stack = loader::capture_stack();
    note.labels = own_.labels;
    own_.latest_number = number;
    warpcheck_noted_launches = number;
  }

  const LaunchRequest& request_;
  const std::function<CUresult(const Callee&)>& start_;
  Process& process_ = Process::instance();
  Process::Lock lock_ = process_.lock();
  Buffers& own_ = buffers();
  Kernel* kernel_ = nullptr;
  std::optional<const void*> graph_;
  Table::Copy mirror_copy_;
};

}  // namespace

CUresult launch(const LaunchRequest& request, const std::function<CUresult(const Callee&)>& start) {
  CUresult result = CUDA_SUCCESS;
  loader::with_ample_stack([&] { result = Launch(request, start).run(); });
  return result;
}

void label_latest_launch(LabelText labels) {
  const Process::Lock lock = Process::instance().lock();
  LaunchNote* note = Process::instance().notes.find(std::exchange(buffers().latest_number, 0));
  if (note != nullptr && note->labels == nullptr) note->labels = std::move(labels);
}

void label_launches(LabelText labels) { buffers().labels = std::move(labels); }

}  // namespace warpcheck::gpu
