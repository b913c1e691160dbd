#include "detect/target.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "detect/device_info.hpp"
#include "detect/launch_arguments.hpp"
#include "report/names.hpp"
#include "report/text.hpp"

namespace warpcheck::detect {
namespace {

using machine::MemoryKind;
using machine::Region;
using machine::Space;
using report::counted;
using report::grouped;

std::string signed_text(int64_t number) {
  return number < 0 ? '-' + std::to_string(0 - static_cast<uint64_t>(number)) : std::to_string(number);
}

bool is_depot(const ptx::Variable& variable) { return variable.name.starts_with("__local_depot"); }

std::optional<Region> region_of(const machine::Access& access, const ptx::Variable& variable) {
  const machine::Block& block = access.warp.block();
  for (Region region : block.shared_regions()) {
    const bool is_dynamic = variable.space == Space::shared && variable.size == 0 &&
                            region.address == block.shared_regions()[machine::Kernel::kDynamicShared].address;
    // Dynamic shared memory may have several names, and this is the one that the access goes by.
    if (is_dynamic) region.variable = &variable;
    if (region.variable == &variable) return region;
  }
  if (variable.space != Space::global && variable.space != Space::constant) return std::nullopt;
  for (const machine::Allocation* allocation : block.launch().machine().memory.live_allocations()) {
    if (allocation->region.variable == &variable && allocation->device == block.launch().config().device)
      return allocation->region;
  }
  return std::nullopt;
}

std::optional<Region> nearest_region(const machine::Access& access, uint64_t address) {
  const machine::Block& block = access.warp.block();
  if (machine::window_of(address) != Space::shared) {
    const machine::Allocation* allocation = block.launch().machine().memory.nearest(address);
    return allocation != nullptr ? std::optional(allocation->region) : std::nullopt;
  }
  std::optional<Region> nearest;
  for (const Region& region : block.shared_regions()) {
    if (region.variable != nullptr &&
        (!nearest || region.distance_to(address) < nearest->distance_to(address)))
      nearest = region;
  }
  return nearest;
}

std::vector<ArgumentField> all_fields(const KernelCall& call) {
  std::vector<ArgumentField> fields;
  for (uint32_t index = 0; index < call.arguments.size(); ++index) {
    for (uint32_t offset = 0; offset + 8 <= call.arguments[index].size(); offset += 8)
      fields.push_back({index, offset});
  }
  return fields;
}

uint64_t value_of(const KernelCall& call, ArgumentField field) {
  uint64_t value = 0;
  std::memcpy(&value, call.arguments[field.index].data() + field.offset, sizeof value);
  return value;
}

// Where one array is passed several times, the nth parameter with its address has the nth label.
const report::ArrayLabel* label_of(const KernelCall& call, ArgumentField field) {
  const uint64_t pointer = value_of(call, field);
  ptrdiff_t earlier = std::ranges::count_if(all_fields(call), [&](ArgumentField other) {
    return std::pair(other.index, other.offset) < std::pair(field.index, field.offset) &&
           value_of(call, other) == pointer;
  });
  const report::ArrayLabel* label = nullptr;
  for (const report::ArrayLabel& array : call.labels->arrays) {
    if (array.address == pointer && earlier-- >= 0) label = &array;
  }
  return label;
}

// The target that the address most likely came from: the closest below it, for indices mostly count upwards.
const Target* likeliest(const std::vector<Target>& targets, uint64_t address) {
  const auto remoteness = [&](const Target& target) {
    const uint64_t start = target.argument ? target.pointer : target.region->address;
    const uint64_t distance = std::min(address - start, start - address);
    return std::tuple(target.region ? target.region->distance_to(address) : distance, start > address,
                      distance);
  };
  return targets.empty() ? nullptr : &*std::ranges::min_element(targets, {}, remoteness);
}

// 0 for an instruction that does not move shared memory's elements.
uint32_t size_of_moved_type(const ptx::Instruction& instruction) {
  constexpr auto kMoves =
      std::to_array<std::string_view>({"ld", "st", "atom", "red", "ldmatrix", "stmatrix", "wmma"});
  const std::string_view mnemonic = instruction.mnemonic;
  if (std::ranges::count(kMoves, opcode_of(instruction)) == 0 ||
      mnemonic.find(".shared") == std::string_view::npos)
    return 0;
  const std::optional<ptx::Type> type = ptx::type_named(mnemonic.substr(mnemonic.rfind('.')));
  return type ? ptx::size_of(*type) : 0;
}

bool is_inside_piece(const machine::Allocation& pool, uint64_t address) {
  const machine::Piece* piece = pool.piece_near(address);
  return piece != nullptr && piece->contains(address, 1);
}

std::string description_of(const machine::Piece& piece) {
  return fmt::format("{}, {} of a pool", piece.name.empty() ? "a piece" : '`' + piece.name + '`',
                     counted(piece.size, "byte"));
}

}  // namespace

Target argument_target(const KernelCall& call, const std::vector<std::string>& types, ArgumentField field) {
  Target target{.argument = field,
                .argument_type = types.size() == call.arguments.size() ? types[field.index] : ""};
  target.pointer = value_of(call, field);
  if (const machine::Allocation* allocation = call.memory.find(target.pointer))
    target.region = allocation->region;
  target.labels = call.labels;
  if (target.labels != nullptr) target.label = label_of(call, field);
  target.element_size =
      target.label != nullptr ? target.label->element_size : pointee_size(target.argument_type);
  return target;
}

void Target::name_label(const KernelCall& call) {
  if (label != nullptr) label_name = label->name;
  if (label != nullptr && label_name.empty() && argument &&
      (argument_type.empty() || argument_type.ends_with('*')))
    label_name = parameter_name_in_source(call, argument->index);
}

uint32_t pointee_size(std::string_view type) {
  static constexpr auto kSizes = std::to_array<std::pair<std::string_view, uint32_t>>({{"bool", 1},
                                                                                       {"char", 1},
                                                                                       {"short", 2},
                                                                                       {"int", 4},
                                                                                       {"long", 8},
                                                                                       {"long long", 8},
                                                                                       {"longlong", 8},
                                                                                       {"__int128", 16},
                                                                                       {"float", 4},
                                                                                       {"double", 8},
                                                                                       {"__half", 2},
                                                                                       {"__nv_bfloat16", 2}});
  if (!type.ends_with('*')) return 0;
  type.remove_suffix(1);
  if (type.ends_with('*') || type.ends_with("* const")) return sizeof(void*);
  for (const std::string_view prefix : {"const ", "unsigned ", "signed ", "u"}) {
    if (type.starts_with(prefix)) type.remove_prefix(prefix.size());
  }
  if (type.ends_with(" volatile")) type.remove_suffix(9);
  for (const auto& [name, size] : kSizes) {
    if (type == name) return size;
    const bool is_vector =
        type.size() == name.size() + 1 && type.starts_with(name) && type.back() >= '1' && type.back() <= '4';
    if (is_vector) return size * (type.back() - '0');
  }
  return 0;
}

std::string_view name_of(machine::Action action) {
  return action == machine::Action::read    ? "read"
         : action == machine::Action::write ? "write"
                                            : "atomic update";
}

std::string description_of(const Region& region) {
  static constexpr std::array kNouns{"allocation",
                                     "managed allocation",
                                     "pinned allocation",
                                     "registered range",
                                     "variable",
                                     "constant variable",
                                     "allocation of the device's heap",
                                     "CUDA array",
                                     "reservation",
                                     "physical allocation"};
  const char* noun = region.allocation != nullptr   ? kNouns.at(static_cast<size_t>(region.allocation->kind))
                     : region.space == Space::param ? "argument"
                     : region.space == Space::local ? "local array"
                                                    : "shared array";
  const std::string size = grouped(region.size);
  const bool sounds_like_vowel =
      size[0] == '8' || ((size.starts_with("11") || size.starts_with("18")) && size.size() % 4 == 2);
  return fmt::format("{} {}-byte {}", sounds_like_vowel ? "an" : "a", size, noun);
}

void add_history(Finding& finding, const machine::Allocation& allocation, const Reporter& reporter) {
  if (allocation.region.variable != nullptr) return;
  finding.related.push_back({allocation.kind == MemoryKind::registered    ? "registered"
                             : allocation.kind == MemoryKind::reservation ? "reserved"
                                                                          : "allocated",
                             reporter.stack_of(allocation.made_at)});
  // A graph's memory also counts as freed before the graph first allocates it.
  const bool has_been_freed = !allocation.freed_at.host.empty() || !allocation.freed_at.device.empty();
  if (allocation.is_freed && has_been_freed)
    finding.related.push_back({"freed", reporter.stack_of(allocation.freed_at)});
}

std::string Target::name() const {
  if (!label_name.empty()) return '`' + label_name + '`';
  if (argument) {
    const std::string whole =
        fmt::format("argument {}{}", argument->index + 1,
                    argument_type.empty() ? "" : " (" + report::short_name(argument_type) + ')');
    const bool is_field = argument->offset != 0 || (!argument_type.empty() && !argument_type.ends_with('*') &&
                                                    !argument_type.ends_with("long"));
    return is_field ? fmt::format("the pointer at byte {} of {}", argument->offset, whole) : whole;
  }
  if (!region) return "no allocation";
  if (piece != nullptr) return description_of(*piece);
  if (region->space == Space::param)
    return fmt::format("argument {} itself", machine::parameter_index(region->address) + 1);
  if (region->space == Space::local) {
    const bool is_named = region->variable != nullptr && !is_depot(*region->variable) &&
                          region->variable->space == Space::local;
    return is_named ? "local array `" + report::variable_name(region->variable->name) + '`' : "a local array";
  }
  if (region->variable == nullptr)
    return region->space == Space::shared ? "shared memory" : description_of(*region);
  const char* kind = region->space == Space::constant ? "constant variable"
                     : region->space == Space::global ? "device variable"
                     : region->variable->size == 0    ? "dynamic shared array"
                     : region->size == element_size   ? "shared variable"
                                                      : "shared array";
  return fmt::format("{} `{}`", kind, report::variable_name(region->variable->name));
}

void Target::locate(Finding& finding, uint64_t address) const {
  if (argument) finding.details["argument"] = int64_t{argument->index} + 1;
  if (!region) return;
  const uint64_t start = argument ? pointer : region->address;
  const auto offset = static_cast<int64_t>(address - start);
  const int64_t size = element_size;
  const bool has_index =
      size != 0 && (!is_element_guessed || (offset % size == 0 && region->size % size == 0));
  const int64_t index = has_index ? offset / size - (offset % size < 0 ? 1 : 0) : 0;
  std::string note = has_index ? "index " + signed_text(index) : "byte " + signed_text(offset);
  if (start != region->address)
    note +=
        fmt::format(" from a pointer to byte {}", signed_text(static_cast<int64_t>(start - region->address)));
  note += " of " + (piece != nullptr ? description_of(*piece) : description_of(*region));
  if (has_index)
    note += " (" + counted(region->size / size, "element") +
            (is_element_guessed ? " of " + counted(size, "byte") : "") + ')';
  if (label != nullptr) report::explain_element(finding, *labels, *label, label_name, index);
  if (label == nullptr || start != region->address ||
      region->size !=
          size * std::reduce(label->shape.begin(), label->shape.end(), uint64_t{1}, std::multiplies()))
    finding.notes.push_back(std::move(note));
  if (has_index) finding.details["index"] = index;
  finding.details["offset"] = static_cast<int64_t>(address - region->address);
  finding.details["allocation_size"] = static_cast<int64_t>(region->size);
  if (region->variable != nullptr && !is_depot(*region->variable))
    finding.details["variable"] = report::variable_name(region->variable->name);
}

void Target::explain(Finding& finding, uint64_t address, const Reporter& reporter) const {
  locate(finding, address);
  if (piece != nullptr) {
    finding.related.push_back({"allocated", reporter.stack_of(piece->made_at)});
    if (piece->is_freed) finding.related.push_back({"freed", reporter.stack_of(piece->freed_at)});
  } else if (region && region->allocation != nullptr) {
    add_history(finding, *region->allocation, reporter);
  }
}

const Provenance& Targets::provenance_at(const Place& place) {
  const std::lock_guard lock(mutex_);
  return provenances_.of(place.warp.block().launch().kernel(), *place.op.site);
}

uint64_t Targets::key_of(const Place& place) {
  const Provenance& provenance = provenance_at(place);
  uint64_t key = 0;
  for (const ArgumentField& field : provenance.arguments) key += hash_of(field.index, field.offset);
  for (const ptx::Variable* variable : provenance.variables) key += hash_of(hash_of_pointer(variable));
  return key;
}

Target Targets::of(const machine::Access& access, const Region* region, uint64_t address) {
  const Launch& launch = access.warp.block().launch();
  const KernelCall call = call_of(launch);
  const Provenance& provenance = provenance_at(access.place());
  const std::vector<std::string> types = report::signature_of(launch.kernel().function().name).parameters;
  const bool is_global =
      access.mode.space != Space::shared && (region == nullptr || region->allocation != nullptr);
  const bool is_inside = region != nullptr && region->contains(address, 1);
  const std::optional<Region> nearest = region != nullptr ? *region : nearest_region(access, address);
  const bool is_sure = !provenance.has_unknown && !is_inside;

  std::vector<Target> targets;
  const auto consider = [&](Target target, bool is_traced) {
    const bool is_there = target.region && nearest && target.region->address == nearest->address;
    // A bad pointer is in no allocation, so only its value can tie it to the address.
    const bool is_pointer =
        target.argument_type.ends_with('*') || (is_traced && provenance.arguments.size() == 1);
    const bool is_bad_pointer =
        !nearest && !target.region && is_pointer && (is_traced || address - target.pointer < UINT32_MAX);
    if (is_there || is_bad_pointer || (is_traced && is_sure && target.region))
      targets.push_back(std::move(target));
  };
  for (const ArgumentField& field : provenance.arguments) {
    if (is_global) consider(argument_target(call, types, field), true);
  }
  for (const ptx::Variable* variable : provenance.variables) {
    if (const auto own = region_of(access, *variable)) consider({.region = own}, true);
  }
  if (targets.empty() && is_global) {
    for (const ArgumentField& field : all_fields(call)) consider(argument_target(call, types, field), false);
  }
  Target target = targets.empty() ? Target{.region = nearest} : *likeliest(targets, address);
  target.name_label(call);
  if (target.region && target.region->is_pool) {
    const machine::Allocation& pool = *target.region->allocation;
    const machine::Piece* own = target.argument ? pool.piece_near(target.pointer) : nullptr;
    // An argument that is the pool's base says nothing of which piece was meant.
    const bool is_traced = own != nullptr && own->contains(target.pointer, 1) &&
                           (own->contains(address, 1) || !is_inside_piece(pool, address));
    target.piece = is_traced ? own : pool.piece_near(address);
    if (target.piece != nullptr) target.region = *target.piece;
  }
  if (target.element_size == 0 && target.region && !target.argument_type.ends_with('*'))
    find_element_size(target, access);
  return target;
}

std::optional<Target> Targets::other_argument(const Target& target, const Launch& launch,
                                              std::span<const machine::Site* const> stack) {
  const KernelCall call = call_of(launch);
  if (stack.empty() || !target.argument || !target.region) return std::nullopt;
  const std::vector<std::string> types = report::signature_of(launch.kernel().function().name).parameters;
  const std::lock_guard lock(mutex_);
  std::optional<Target> other;
  for (const ArgumentField& field : provenances_.of(launch.kernel(), *stack[0]).arguments) {
    if (field == *target.argument) return std::nullopt;
    if (!other && target.region->contains(value_of(call, field), 1))
      other = argument_target(call, types, field);
  }
  if (other) other->name_label(call);
  return other;
}

// PTX declares most arrays as plain bytes.
void Targets::find_element_size(Target& target, const machine::Access& access) {
  if (const ptx::Variable* variable = target.region ? target.region->variable : nullptr) {
    const auto& described = device_info_of(*access.op.site->code->module).variables;
    if (const auto found = described.find(variable->name); found != described.end())
      target.element_size = found->second.element_size;
    if (target.element_size == 0 && variable->element) target.element_size = ptx::size_of(*variable->element);
    if (target.element_size != 0) return;
    if (variable->space == Space::shared)
      target.element_size = narrowest_access_to(*variable, access.warp.block().launch().kernel());
  }
  target.is_element_guessed = true;
  if (target.element_size != 0) return;
  const std::vector<machine::Value>& operands = access.op.site->operands;
  const machine::Value& value =
      access.mode.action == machine::Action::write ? operands.back() : operands.front();
  target.element_size = std::min<uint32_t>(ptx::size_of(value.type), access.mode.size);
}

// Code moves elements in packs, but seldom in parts. The result is 0 if no access has a type.
uint32_t Targets::narrowest_access_to(const ptx::Variable& array, const machine::Kernel& kernel) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = narrowest_accesses_.try_emplace({&array, &kernel});
  uint32_t& narrowest = entry->second;
  if (!is_new) return narrowest;
  for (const machine::Code& code : kernel.codes()) {
    for (const machine::Site& site : code.sites) {
      const uint32_t size = site.instruction != nullptr ? size_of_moved_type(*site.instruction) : 0;
      if (size != 0 && (narrowest == 0 || size < narrowest) &&
          std::ranges::count(provenances_.of(kernel, site).variables, &array) != 0)
        narrowest = size;
    }
  }
  return narrowest;
}

}  // namespace warpcheck::detect
