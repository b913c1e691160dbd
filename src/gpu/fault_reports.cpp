#include "gpu/fault_reports.hpp"

#include <algorithm>
#include <cstring>

#include "detect/launch_arguments.hpp"
#include "detect/memory_faults.hpp"
#include "detect/thread_pattern.hpp"
#include "gpu/replicas.hpp"
#include "ptx/analysis/pointer_sources.hpp"
#include "report/names.hpp"
#include "report/text.hpp"

namespace warpcheck::gpu {
namespace {

using machine::Rejection;
using rewrite::Root;

// Objects outside global memory are told by offsets, so any address that is well aligned will do for them.
constexpr uint64_t kMadeUpAddress = uint64_t{1} << 60;

// A pointer this little before a block is taken to be meant for it.
constexpr uint64_t kLittleBefore = 256;

class FaultReport {
 public:
  FaultReport(const Fault& fault, const Memory& memory, const detect::Reporter& reporter)
      : fault_(fault),
        memory_(memory),
        reporter_(reporter),
        code_(*fault.twin.kernel->code()),
        site_(code_.sites()[fault.place.site]),
        routine_(code_.routines()[site_.routine]),
        instruction_(routine_.body.instructions[site_.instruction]),
        labels_(fault.launch != nullptr ? parsed(fault.launch->labels) : nullptr),
        address_(fault.value) {}

  report::Finding write() {
    report::Finding finding{.kernel = report::signature_of(code_.kernel().function.name).name,
                            .count = fault_.threads,
                            .stack = stack()};
    const Root root = fault_.place.root;
    if (root.kind == Root::Kind::argument && fault_.launch == nullptr) {
      describe_roughly(finding, "through an argument, in a launch that is too old to be described");
    } else if (root.kind == Root::Kind::unknown && site_.space == ptx::Space::local) {
      describe_roughly(finding, "in local memory");
    } else if (root.kind != Root::Kind::object &&
               (site_.space == ptx::Space::shared || address_ >> 32 == rewrite::kSharedMark)) {
      describe_roughly(
          finding, "in shared memory, through a pointer that may be meant for any of the kernel's arrays");
    } else {
      describe(finding, root);
    }
    if (fault_.launch != nullptr) add_launch(finding);
    return finding;
  }

 private:
  void describe(report::Finding& finding, Root root) {
    root.kind == Root::Kind::object     ? aim_at_object(root.index)
    : root.kind == Root::Kind::argument ? aim_at_argument(root.index)
                                        : aim_by_address();
    if (target_.element_size == 0 && !target_.argument_type.ends_with('*')) guess_element_size();
    describe_bad_access(finding, {action(), site_.size, site_.alignment, reason(), address_}, target_,
                        reporter_);
  }

  void describe_roughly(report::Finding& finding, const std::string& where) const {
    const bool is_misaligned = address_ % site_.alignment != 0;
    finding.kind = is_misaligned ? report::Kind::misaligned : report::Kind::out_of_bounds;
    finding.message = std::string(detect::name_of(action())) + " of " + report::counted(site_.size, "byte") +
                      (is_misaligned ? " that is not aligned, " : " out of bounds, ") + where;
  }

  machine::Action action() const {
    return site_.action == rewrite::Action::read    ? machine::Action::read
           : site_.action == rewrite::Action::write ? machine::Action::write
                                                    : machine::Action::update;
  }

  // An access that is aligned can only have been out of bounds, even where its length is not known here.
  Rejection reason() const {
    const bool is_inside = target_.region && target_.region->contains(address_, std::max(site_.needed, 1U));
    if (target_.piece != nullptr && target_.piece->is_freed) return Rejection::freed;
    return is_inside && address_ % site_.alignment != 0 ? Rejection::misaligned : Rejection::out_of_bounds;
  }

  uint64_t launch_number() const { return fault_.launch != nullptr ? fault_.launch->number : UINT64_MAX - 1; }

  void add_frames(report::Stack& frames, const rewrite::Routine& routine,
                  const ptx::Instruction& instruction) const {
    for (ptx::SourceFrame& frame :
         routine.unit.module->source_of(routine.function, routine.body, instruction.location))
      frames.push_back({std::move(frame.file), frame.line, report::signature_of(frame.symbol).name});
  }

  // A thread does not say how it came to a function, but the code does where there is only one way.
  report::Stack stack() const {
    report::Stack frames;
    add_frames(frames, routine_, instruction_);
    for (uint32_t callee = site_.routine, depth = 0; callee != 0 && depth < code_.routines().size();
         ++depth) {
      std::set<report::Stack, bool (*)(const report::Stack&, const report::Stack&)> ways(
          [](const report::Stack& one, const report::Stack& other) {
            return std::tie(one[0].file, one[0].line) < std::tie(other[0].file, other[0].line);
          });
      uint32_t caller = 0;
      for (uint32_t index = 0; index < code_.routines().size(); ++index) {
        const rewrite::Routine& routine = code_.routines()[index];
        for (const ptx::Instruction& call : routine.body.instructions) {
          const auto names_callee = [&](const ptx::Operand& name) {
            return code_.routine_named(routine, name) == callee;
          };
          if (opcode_of(call) != "call" || std::ranges::none_of(call.operands, names_callee)) continue;
          report::Stack way;
          add_frames(way, routine, call);
          ways.insert(std::move(way));
          caller = index;
        }
      }
      if (ways.size() != 1) break;
      frames.insert(frames.end(), ways.begin()->begin(), ways.begin()->end());
      callee = caller;
    }
    report::fold_library_frames(frames);
    return frames;
  }

  void aim_at(const BlockPtr& block) {
    const machine::Allocation* replica = replicas_.add(block, launch_number());
    if (replica == nullptr) return;
    target_.region = replica->region;
    if (!block->is_piece || block->name.empty()) return;
    piece_ = {replica->region, block->name, replica->is_freed, replica->made_at, replica->freed_at};
    target_.piece = &piece_;
  }

  void aim_at_object(uint32_t index) {
    const rewrite::Object& object = code_.objects()[index];
    const bool is_dynamic = object.is_dynamic_shared() && fault_.launch != nullptr;
    uint64_t start = kMadeUpAddress + object.offset;
    if (object.is_in_global_memory()) {
      const std::vector<uint32_t>& variables = fault_.twin.layout.variables;
      start = fault_.twin.variables[std::ranges::find(variables, index) - variables.begin()];
    }
    address_ += start;
    target_.region = {.address = start,
                      .size = is_dynamic ? fault_.launch->size.shared : object.size,
                      .space = object.variable->space,
                      .variable = object.variable};
    if (object.is_in_global_memory()) {
      variable_.kind = object.variable->space == ptx::Space::constant ? machine::MemoryKind::constant
                                                                      : machine::MemoryKind::variable;
      target_.region->allocation = &variable_;
      variable_.region = *target_.region;
    }
    if (object.variable->element) target_.element_size = ptx::size_of(*object.variable->element);
    // Its own offset was aligned, so the object is not.
    if (target_.region->contains(address_, site_.needed) && address_ % site_.alignment == 0 &&
        !site_.length) {
      target_.region->address += object.variable->alignment;
      address_ += object.variable->alignment;
    }
  }

  uint64_t argument_at(uint32_t offset) const {
    uint64_t value = 0;
    std::memcpy(&value, &fault_.launch->arguments[offset], sizeof value);
    return value;
  }

  void name_argument(uint32_t offset) {
    const std::vector<uint32_t>& offsets = code_.argument_offsets();
    const auto index = static_cast<uint32_t>(std::ranges::upper_bound(offsets, offset) - offsets.begin() - 1);
    const detect::KernelCall launched = call();
    target_ = argument_target(launched, report::signature_of(code_.kernel().function.name).parameters,
                              {index, offset - offsets[index]});
    target_.name_label(launched);
    target_.region.reset();
  }

  detect::KernelCall call() const {
    const rewrite::Routine& kernel = code_.kernel();
    detect::KernelCall call{*kernel.unit.module,  kernel.function,    kernel.body,  {},
                            fault_.launch->stack, replicas_.memory(), labels_.get()};
    for (size_t index = 0; index < kernel.function.parameters.size(); ++index)
      call.arguments.push_back(
          std::span(fault_.launch->arguments)
              .subspan(code_.argument_offsets()[index], kernel.function.parameters[index].size));
    return call;
  }

  void aim_at_argument(uint32_t offset) {
    const Pointee& pointee = fault_.launch->decision.pointee_at(offset);
    name_argument(offset);
    if (fault_.place.gives_offset) address_ += pointee.room.pointer + pointee.room.begin;
    aim_at(pointee.block);
  }

  // The arguments that the address can have come from.
  std::vector<uint32_t> likely_arguments() const {
    std::vector<uint32_t> offsets;
    if (fault_.launch == nullptr) return offsets;
    const ptx::PointerSources sources = sources_of(instruction_.operands[site_.operand].parts[0],
                                                   routine_.function, routine_.body, routine_.def_use);
    for (const ptx::ParameterField& field : sources.parameters)
      offsets.push_back(code_.argument_offsets()[field.index] + field.offset);
    for (uint32_t offset = 0; sources.has_unknown && offset + 8 <= code_.arguments_size(); offset += 8) {
      if (memory_.block_at(argument_at(offset)) != nullptr) offsets.push_back(offset);
    }
    return offsets;
  }

  void aim_by_address() {
    BlockPtr block = fault_.root != 0 ? memory_.block_at(fault_.root) : nullptr;
    if (block == nullptr || block->is_pool || block->is_vague) block = memory_.block_near(address_);
    std::optional<uint32_t> nearest;
    for (const uint32_t offset : likely_arguments()) {
      const uint64_t pointer = argument_at(offset);
      const BlockPtr& own = memory_.block_at(pointer);
      const bool fits = block == nullptr
                            ? own == nullptr
                            : own == block ||
                                  (own == nullptr && memory_.block_near(pointer + kLittleBefore) == block) ||
                                  (block->is_piece &&
                                   memory_.allocation_at(pointer) == memory_.allocation_at(block->start));
      if (fits && (!nearest || address_ - pointer < address_ - argument_at(*nearest))) nearest = offset;
    }
    if (nearest) name_argument(*nearest);
    aim_at(block);
  }

  void guess_element_size() {
    const std::string_view mnemonic = instruction_.mnemonic;
    const std::optional<ptx::Type> type =
        ptx::type_named(mnemonic.substr(std::min(mnemonic.rfind('.'), mnemonic.size())));
    target_.element_size = type ? ptx::size_of(*type) : 0;
    target_.is_element_guessed = true;
  }

  // Only the lowest thread, the highest and their number are known, so only an unbroken run has a pattern.
  void add_pattern(report::Finding& finding, const machine::LaunchConfig& config) const {
    const auto size = static_cast<int64_t>(config.block.count());
    const auto first = static_cast<int64_t>(fault_.first_thread);
    const auto last = static_cast<int64_t>(fault_.last_thread);
    if (std::cmp_not_equal(last - first + 1, fault_.threads)) return;
    detect::FaultyThreads faulty{
        config.grid, config.block,        fault_.threads,    {static_cast<int64_t>(config.grid.count())},
        {size},      fault_.first_thread, fault_.last_thread};
    faulty.blocks.add(first / size, last / size);
    for (int64_t thread = first; thread <= std::min(last, first + size - 1); ++thread)
      faulty.threads.add(thread % size, thread % size);
    finding.reach = {{"blocks", faulty.blocks}, {"threads", faulty.threads}};
    if (const std::string pattern = detect::pattern_of(faulty); !pattern.empty())
      finding.details["pattern"] = pattern;
  }

  void add_launch(report::Finding& finding) {
    const LaunchNote& launch = *fault_.launch;
    const machine::LaunchConfig config = config_of(launch.size);
    const machine::Dim3 block = config.grid.unflatten(fault_.first_thread / config.block.count());
    const machine::Dim3 thread = config.block.unflatten(fault_.first_thread % config.block.count());
    finding.launch_shape = detect::shape_of(config);
    finding.first_thread = {{block.x, block.y, block.z}, {thread.x, thread.y, thread.z}};
    finding.related.push_back({"launched", reporter_.launch_stack({launch.stack}, finding.kernel)});
    detect::ask_for_lines(finding);
    if (labels_) report::apply_labels(finding, *labels_);
    if (report::has_own_threads(labels_.get())) add_pattern(finding, config);
    if (!report::is_cuda_cpp(labels_.get())) return;
    for (const auto& [offset, pointee] : launch.decision.pointees)
      replicas_.add(pointee.block, launch.number);
    for (uint32_t offset = 0; offset + 8 <= code_.arguments_size(); offset += 8)
      replicas_.add(memory_.block_at(argument_at(offset)), launch.number);
    add_arguments(finding, call());
  }

  const Fault& fault_;
  const Memory& memory_;
  const detect::Reporter& reporter_;
  const rewrite::KernelCode& code_;
  const rewrite::Site& site_;
  const rewrite::Routine& routine_;
  const ptx::Instruction& instruction_;
  const std::shared_ptr<const report::LaunchLabels> labels_;
  uint64_t address_;
  Replicas replicas_;
  machine::Piece piece_;
  machine::Allocation variable_;
  detect::Target target_;
};

}  // namespace

report::Finding finding_of(const Fault& fault, const Memory& memory, const detect::Reporter& reporter) {
  return FaultReport(fault, memory, reporter).write();
}

machine::LaunchConfig config_of(const LaunchSize& size) {
  return {.grid = {size.grid[0], size.grid[1], size.grid[2]},
          .block = {size.block[0], size.block[1], size.block[2]},
          .dynamic_shared_size = size.shared};
}

std::shared_ptr<const report::LaunchLabels> parsed(const LabelText& labels) {
  return labels ? std::make_shared<report::LaunchLabels>(report::parse_labels(*labels)) : nullptr;
}

}  // namespace warpcheck::gpu
