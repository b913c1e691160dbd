// Reading a kernel's code, and deciding how each launch of it runs.
#include "gpu/kernel.hpp"

#include <algorithm>
#include <cstring>

#include "gpu/call_targets.hpp"
#include "ptx/error.hpp"

namespace warpcheck::gpu {
namespace {

using Clock = std::chrono::steady_clock;
using rewrite::Premise;
using rewrite::Root;

constexpr size_t kMostProofs = 32;
constexpr size_t kMostChoices = 8;
// Compiling takes long, so a kernel gets only so many twins for single shapes. Only a large launch gets one
// with exactly its own checks. Any other keeps those of the twin before, and so serves more shapes.
constexpr size_t kMostTwinsOfShapes = 3;
constexpr uint64_t kThreadsOfLargeLaunch = 1 << 16;

// A program whose shapes never repeat would spend its time on proofs. So beyond a first allowance they get a
// hundredth of the run, and otherwise one proof serves all shapes.
class ProofBudget {
 public:
  bool has_time() const { return spent_ < std::chrono::milliseconds(200) + (Clock::now() - start_) / 100; }
  void spend(Clock::duration time) { spent_ += time; }

 private:
  Clock::time_point start_ = Clock::now();
  Clock::duration spent_{};
};

uint64_t word_at(std::span<const std::byte> arguments, uint32_t offset, uint32_t size = 8) {
  uint64_t word = 0;
  std::memcpy(&word, &arguments[offset], size);
  return word;
}

int attribute_of(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  WARPCHECK_DRIVER(cuFuncGetAttribute)(&value, attribute, function);
  return value;
}

// An access just before a pointer, with others after it, is an underrun and not a walk back from an end.
bool is_used_forward(const rewrite::Proof& proof, uint32_t offset) {
  constexpr int64_t kNear = 1 << 20;
  return std::ranges::any_of(proof.sites, [&](const rewrite::SiteProof& site) {
    return site.root == Root{Root::Kind::argument, offset} && site.reach.begin > -kNear && site.reach.end > 0;
  });
}

}  // namespace

const Pointee& Decision::pointee_at(uint32_t offset) const {
  static const auto* const none = new Pointee{{.is_vague = true}};
  const auto found = std::ranges::find(pointees, offset, &std::pair<uint32_t, Pointee>::first);
  return found != pointees.end() ? found->second : *none;
}

Kernel::Kernel(CUfunction function, const std::shared_ptr<Source>& source, Context& context)
    : function_(function), source_(source.get()), context_(context) {
  const char* name = nullptr;
  WARPCHECK_DRIVER(cuFuncGetName)(&name, function);
  symbol_ = name != nullptr ? name : "a kernel with no name";
  most_threads_ = attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  try {
    if (source == nullptr) throw ptx::Error("it has no PTX");
    read_code(*source);
    find_variables();
    targets_ = addresses_of_targets(*code_, function_);
  } catch (const std::runtime_error& error) {
    code_.reset();
    obstacle_ = error.what();
  }
}

void Kernel::read_code(Source& source) {
  const rewrite::Units& units =
      source.units(attribute_of(function_, CU_FUNC_ATTRIBUTE_PTX_VERSION), context_.arch());
  may_allocate_ =
      std::ranges::any_of(units, [](const auto& unit) { return unit->declarations.contains("malloc"); });
  code_ = std::make_unique<rewrite::KernelCode>(units, symbol_);
  may_allocate_ = code_->externals().contains("malloc");
}

void Kernel::find_variables() {
  CUmodule module = nullptr;
  WARPCHECK_DRIVER(cuFuncGetModule)(&module, function_);
  for (uint32_t index = 0; index < code_->objects().size(); ++index) {
    const ptx::Variable& variable = *code_->objects()[index].variable;
    // Each unit numbers its own strings and tables, so in linked code such a name may be another's.
    const auto defines_name = [&](const auto& unit) {
      return unit->module->variable(variable.name) != nullptr;
    };
    const bool is_ambiguous = variable.linkage == ptx::Linkage::internal &&
                              std::ranges::count_if(code_->units(), defines_name) != 1;
    CUdeviceptr address = 0;
    size_t size = 0;
    if (!code_->objects()[index].is_in_global_memory() || is_ambiguous ||
        WARPCHECK_DRIVER(cuModuleGetGlobal)(&address, &size, module, std::string(variable.name).c_str()) !=
            CUDA_SUCCESS)
      continue;
    variables_[index] = address;
    context_.add_variable(address, size);
  }
  // Another kernel, or an initial value, may have left a pointer to any variable of the module.
  if (!context_.meets(*code_->units().front())) return;
  for (const auto& unit : code_->units()) {
    for (const auto& [name, variable] : unit->module->variables()) {
      CUdeviceptr address = 0;
      size_t size = 0;
      if (variable.space != ptx::Space::shared &&
          WARPCHECK_DRIVER(cuModuleGetGlobal)(&address, &size, module, std::string(name).c_str()) ==
              CUDA_SUCCESS)
        context_.add_variable(address, size);
    }
  }
}

bool Kernel::covers(const ProvedShape& proved, const LaunchSize& size,
                    std::span<const std::byte> arguments) const {
  if (proved.size.block != size.block || (!proved.is_general && proved.size.grid != size.grid)) return false;
  return std::ranges::all_of(proved.proof.premises, [&](const Premise& premise) {
    const uint64_t value = word_at(arguments, premise.offset, premise.size);
    if (premise.kind == Premise::Kind::value) return value == premise.value;
    return (value >> 32 != 0 && context_.memory().is_pointer(value)) ==
           (premise.kind == Premise::Kind::pointer);
  });
}

Kernel::ProvedShape& Kernel::proof_for(const LaunchSize& size, std::span<const std::byte> arguments,
                                       bool must_be_general) {
  static auto* const budget = new ProofBudget;
  const auto find = [&](bool is_general) {
    return std::ranges::find_if(proved_, [&](const ProvedShape& some) {
      return some.is_general == is_general && covers(some, size, arguments);
    });
  };
  auto known = find(false);
  const bool is_general =
      must_be_general || (known == proved_.end() && !proved_.empty() && !budget->has_time());
  if (is_general) known = find(true);
  if (known != proved_.end()) {
    proved_.splice(proved_.begin(), proved_, known);
    return *known;
  }
  const Clock::time_point start = Clock::now();
  const auto is_pointer = [&](uint64_t value) { return context_.memory().is_pointer(value); };
  ProvedShape proved{size, is_general,
                     prove(*code_, {size.grid, size.block, arguments, is_pointer, is_general})};
  for (const Premise& premise : proved.proof.premises) {
    if (premise.kind == Premise::Kind::pointer)
      proved.pointers.push_back({premise.offset, is_used_forward(proved.proof, premise.offset)});
  }
  if (std::getenv("WARPCHECK_PROVE_NOTHING") != nullptr) {
    for (rewrite::SiteProof& site : proved.proof.sites) site.reach = {};
  }
  // A kernel's first proof is part of loading it.
  if (!proved_.empty()) budget->spend(Clock::now() - start);
  if (proved_.size() == kMostProofs) proved_.pop_back();
  return proved_.emplace_front(std::move(proved));
}

void Kernel::decide(const LaunchSize& size, std::span<const std::byte> arguments, Decision& decision) {
  decision.is_new = false;
  if (!try_to_decide(proof_for(size, arguments, false), size, arguments, decision))
    try_to_decide(proof_for(size, arguments, true), size, arguments, decision);
  if (decision.twin != nullptr && decision.twin->attributes_version != attributes_version_)
    copy_attributes(*decision.twin);
}

// It fails only where the shape would need one more twin than a kernel gets, and a general proof can do
// without.
bool Kernel::try_to_decide(ProvedShape& proved, const LaunchSize& size, std::span<const std::byte> arguments,
                           Decision& decision) {
  decision.pointees.clear();
  for (const Argument& pointer : proved.pointers) {
    decision.pointees.emplace_back(pointer.offset,
                                   context_.memory().pointee_of(word_at(arguments, pointer.offset),
                                                                is_labelled || pointer.looks_forward));
  }
  auto choice = std::ranges::find_if(proved.choices, [&](const Choice& some) {
    return some.shared == size.shared &&
           std::ranges::all_of(some.demands, [&](const rewrite::Demand& demand) {
             return demand.is_met_by(decision.pointee_at(demand.argument).room);
           });
  });
  if (choice == proved.choices.end()) {
    decision.is_new = true;
    if (proved.choices.size() == kMostChoices) proved.choices.pop_back();
    choice = proved.choices.insert(proved.choices.end(), choose(proved, size, decision));
  }
  decision.twin = choice->twin;
  return !choice->needs_general_proof;
}

Kernel::Choice Kernel::choose(const ProvedShape& proved, const LaunchSize& size, const Decision& decision) {
  const rewrite::Proof& proof = proved.proof;
  const rewrite::Rooms rooms{[&](uint32_t offset) { return decision.pointee_at(offset).room; }, size.shared};
  const rewrite::Plan plan = plan_for(*code_, proof, rooms);
  if (checks_in(plan) == 0) return {nullptr, size.shared, demands_of(*code_, proof, plan, rooms)};
  const int registers = most_registers(size);
  LoadedTwin* best = nullptr;
  for (LoadedTwin& twin : twins_) {
    if (twin.registers <= registers && serves(twin.plan, plan, proof) &&
        (best == nullptr || checks_in(twin.plan) < checks_in(best->plan)))
      best = &twin;
  }
  const bool has_enough = twins_.size() >= kMostTwinsOfShapes;
  if (best == nullptr && has_enough && !proved.is_general)
    return {nullptr, size.shared, demands_of(*code_, proof, plan, rooms), true};
  const bool is_large =
      size.threads_in_block() * size.grid[0] * size.grid[1] * size.grid[2] >= kThreadsOfLargeLaunch;
  const bool wants_exact = is_large && !has_enough;
  if (best == nullptr || (wants_exact && checks_in(best->plan) > checks_in(plan) * 3 / 2))
    best =
        &load_twin(wants_exact || twins_.empty() ? plan : joined(twins_.back().plan, plan, proof), registers);
  return {best, size.shared, demands_of(*code_, proof, best->plan, rooms)};
}

// With no more than this, as many blocks are resident as without checks. So a launch that started still does,
// and blocks that wait for each other still can.
int Kernel::most_registers(const LaunchSize& size) const {
  constexpr int kRegistersOfQuarter =
      16384;  // A multiprocessor has four such parts, each with its own warps.
  const auto threads = static_cast<int>(size.threads_in_block());
  int blocks = 0;
  WARPCHECK_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)(&blocks, function_, threads, size.shared);
  const int warps = (std::max(blocks, 1) * ((threads + 31) / 32) + 3) / 4;
  return std::clamp(kRegistersOfQuarter / warps / 32 / 8 * 8,
                    attribute_of(function_, CU_FUNC_ATTRIBUTE_NUM_REGS), 255);
}

LoadedTwin& Kernel::load_twin(rewrite::Plan plan, int most_registers) {
  if (!failure_.empty()) throw ptx::Error(failure_);
  rewrite::TwinOptions options{static_cast<uint32_t>(most_registers), newest_ptx_version()};
  for (uint32_t index = 0; index < code_->objects().size(); ++index) {
    if (code_->objects()[index].is_in_global_memory() && !variables_.contains(index))
      options.own_objects.insert(index);
  }
  LoadedTwin twin{this, std::move(plan)};
  try {
    twin.layout = write_twin(*code_, twin.plan, options);
    twin.module = context_.compile(std::exchange(twin.layout.text, {}));
  } catch (const std::runtime_error& error) {
    failure_ = error.what();
    throw;
  }
  require(WARPCHECK_DRIVER(cuModuleGetFunction)(&twin.function, twin.module, symbol_.c_str()),
          "its checked form was not found");
  twin.registers = std::min(most_registers, attribute_of(twin.function, CU_FUNC_ATTRIBUTE_NUM_REGS));
  for (const uint32_t object : twin.layout.variables) {
    CUdeviceptr address = variables_.contains(object) ? variables_.at(object) : 0;
    if (size_t size = 0; address == 0) {
      require(WARPCHECK_DRIVER(cuModuleGetGlobal)(&address, &size, twin.module,
                                                  name_in_twin(*code_, object).c_str()),
              "a variable of its checked form was not found");
      context_.add_variable(address, size);
    }
    twin.variables.push_back(address);
  }
  twin.variables.insert(twin.variables.end(), targets_.begin(), targets_.end());
  std::tie(twin.slots, twin.slots_on_device) = context_.take_slots(twin.layout.slots);
  return twins_.emplace_back(std::move(twin));
}

void Kernel::copy_attributes(LoadedTwin& twin) const {
  for (const CUfunction_attribute attribute :
       {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
        CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE}) {
    if (const int value = attribute_of(function_, attribute); value != attribute_of(twin.function, attribute))
      WARPCHECK_DRIVER(cuFuncSetAttribute)(twin.function, attribute, value);
  }
  twin.attributes_version = attributes_version_;
}

}  // namespace warpcheck::gpu
