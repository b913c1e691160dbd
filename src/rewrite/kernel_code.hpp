// A kernel in flat form, with every function that it can call and every variable that they name.
#pragma once

#include <deque>
#include <map>

#include "ptx/analysis/depot.hpp"
#include "ptx/analysis/loops.hpp"
#include "rewrite/sites.hpp"
#include "rewrite/unit.hpp"

namespace warpcheck::rewrite {

// A variable, or one array of a function's local memory.
struct Object {
  bool is_dynamic_shared() const { return variable->space == ptx::Space::shared && variable->size == 0; }
  // Its address differs from run to run.
  bool is_in_global_memory() const {
    return variable->space == ptx::Space::global || variable->space == ptx::Space::constant;
  }

  const ptx::Variable* variable = nullptr;
  uint64_t offset = 0;  // Within the variable.
  uint64_t size = 0;
  uint32_t alignment = 1;
};

// The kernel, or a function that it calls.
struct Routine {
  Routine(const Unit& owner, const ptx::Function& defined, ptx::Body flat);

  const Unit& unit;
  const ptx::Function& function;
  const ptx::Body body;
  const ptx::DefUse def_use{body};
  const ptx::ControlFlowGraph graph{body};
  const ptx::LoopNest loops{graph};
  const ptx::Depot depot{body};
  std::multimap<uint32_t, std::string_view> pragmas;  // By the instruction that they come before.
  std::map<uint32_t, uint32_t> depot_objects;         // By offset.
  uint32_t first_site = 0;
  uint32_t end_site = 0;
};

// A function that a call through a pointer may reach. Its address is that of the module which the program
// loaded, and is read from a variable that starts with it, such as a table of virtual functions.
struct CallTarget {
  struct Mention {
    const ptx::Variable* variable = nullptr;
    ptx::Relocation relocation;
  };

  uint32_t routine = 0;
  std::vector<Mention> mentions;
};

// Whether a call's lists of results and arguments are what the function takes.
bool fits(const ptx::Function& callee, const ptx::Body& caller, const ptx::Instruction& call);

class KernelCode {
 public:
  // Throws ptx::Error, with a clause that says why, if the kernel cannot be rewritten.
  KernelCode(Units units, std::string_view name);
  KernelCode(const KernelCode&) = delete;
  KernelCode& operator=(const KernelCode&) = delete;

  const Units& units() const { return units_; }
  const Routine& kernel() const { return routines_.front(); }
  const std::deque<Routine>& routines() const { return routines_; }
  const std::vector<Object>& objects() const { return objects_; }
  const std::vector<Site>& sites() const { return sites_; }
  const std::vector<CallTarget>& targets() const { return targets_; }
  // The functions that the driver supplies, such as vprintf.
  const std::map<std::string_view, ptx::Function>& externals() const { return externals_; }

  // Where each of the kernel's parameters lies among a launch's arguments.
  const std::vector<uint32_t>& argument_offsets() const { return argument_offsets_; }
  uint32_t arguments_size() const { return arguments_size_; }

  // It can reach shared memory that it does not declare: the device's own, or another block's.
  bool has_foreign_shared() const { return has_foreign_shared_; }
  // It makes a generic address of one of its parameters.
  bool has_generic_parameters() const { return has_generic_parameters_; }
  // It reads the address of a cooperative launch's workspace.
  bool has_workspace() const { return has_workspace_; }

  // What an operand of kind variable or symbol names, if it is of that kind.
  std::optional<uint32_t> object_named(const Routine& user, const ptx::Operand& name) const;
  std::optional<uint32_t> routine_named(const Routine& user, const ptx::Operand& name) const;

 private:
  struct Definition {
    const Unit* unit = nullptr;
    const ptx::Function* function = nullptr;
    const ptx::Variable* variable = nullptr;
  };

  Definition resolve(std::string_view name, const Unit& user) const;
  const ptx::Variable* variable_named(const Routine& user, const ptx::Operand& name) const;
  void add_routine(const Definition& function);
  void link(Routine& routine);
  void link_call(const Routine& caller, const ptx::Instruction& call);
  void link_targets(const Routine& caller, const ptx::Instruction& call);
  void link_name(const Routine& user, const ptx::Operand& name);
  void add_depot_objects(Routine& routine);
  void settle_shared_alignment();

  Units units_;
  std::deque<Routine> routines_;
  std::vector<Object> objects_;
  std::vector<Site> sites_;
  std::vector<CallTarget> targets_;
  std::map<std::string_view, ptx::Function> externals_;
  std::unordered_map<const ptx::Function*, uint32_t> routine_indices_;
  std::unordered_map<const ptx::Variable*, uint32_t> object_indices_;
  std::vector<uint32_t> argument_offsets_;
  uint32_t arguments_size_ = 0;
  bool has_foreign_shared_ = false;
  bool has_generic_parameters_ = false;
  bool has_workspace_ = false;
};

}  // namespace warpcheck::rewrite
