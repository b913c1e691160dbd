#include "rewrite/plan.hpp"

#include <algorithm>

namespace warpcheck::rewrite {
namespace {

using Kind = Root::Kind;

// In a kernel with one shared object, every shared address is meant for it.
Root only_shared_object(const KernelCode& code) {
  Root only;
  for (uint32_t index = 0; index < code.objects().size(); ++index) {
    const Object& object = code.objects()[index];
    if (object.variable->space != ptx::Space::shared) continue;
    if (only.kind == Kind::object &&
        !(object.is_dynamic_shared() && code.objects()[only.index].is_dynamic_shared()))
      return {};
    only = {Kind::object, index};
  }
  return code.has_foreign_shared() ? Root() : only;
}

Room room_of(const KernelCode& code, Root root, const Rooms& rooms) {
  if (root.kind == Kind::argument) return rooms.of_argument(root.index);
  const Object& object = code.objects()[root.index];
  return {0, static_cast<int64_t>(object.is_dynamic_shared() ? rooms.dynamic_shared_size : object.size),
          object.alignment};
}

std::span<const Root> known_roots_of(const SiteProof& site) {
  const bool is_known = site.root.kind == Kind::argument || site.root.kind == Kind::object;
  return is_known ? std::span(&site.root, 1) : std::span(site.choices);
}

// An argument's window is right only while that argument is what the site's address is made from.
bool is_right_for(const Check& made, const Check& needed, const SiteProof& proof) {
  return !made.tests_bounds || !proof.is_reached || made.root == needed.root ||
         (made.root.kind == Kind::unknown && !needed.tests_bounds);
}

}  // namespace

size_t checks_in(const Plan& plan) { return plan.size() - std::ranges::count_if(plan, &Check::is_empty); }

Plan plan_for(const KernelCode& code, const Proof& proof, const Rooms& rooms) {
  const Root only_shared = only_shared_object(code);
  Plan plan(proof.sites.size());
  for (size_t index = 0; index < plan.size(); ++index) {
    const Site& site = code.sites()[index];
    const SiteProof& proved = proof.sites[index];
    if (!proved.is_reached) continue;
    const std::span<const Root> roots = known_roots_of(proved);
    Check& check = plan[index] = {roots.empty(), roots.empty(), proved.root};
    bool needs_table = roots.size() != 1;
    for (const Root root : roots) {
      const Room room = room_of(code, root, rooms);
      needs_table |= room.is_vague;
      check.tests_bounds |= room.is_vague || proved.reach.begin < room.begin || proved.reach.end > room.end;
      check.tests_alignment |= !proved.reach.is_aligned || room.pointer % site.alignment != 0;
    }
    check.tests_alignment &= site.alignment > 1;
    if (!needs_table) continue;
    // No table says where another frame's local memory lies.
    check.tests_bounds &= site.space != ptx::Space::local;
    check.root = site.space == ptx::Space::shared   ? only_shared
                 : proved.root.kind == Kind::loaded ? proved.root
                                                    : Root();
  }
  return plan;
}

bool serves(const Plan& made, const Plan& needed, const Proof& proof) {
  for (size_t index = 0; index < made.size(); ++index) {
    const Check& own = made[index];
    if (!is_right_for(own, needed[index], proof.sites[index]) ||
        (needed[index].tests_bounds && !own.tests_bounds) ||
        (needed[index].tests_alignment && !own.tests_alignment))
      return false;
  }
  return true;
}

Plan joined(const Plan& earlier, const Plan& needed, const Proof& proof) {
  Plan plan = needed;
  for (size_t index = 0; index < plan.size(); ++index) {
    const Check& kept = earlier[index];
    Check& check = plan[index];
    check.tests_alignment |= kept.tests_alignment;
    if (kept.tests_bounds && is_right_for(kept, check, proof.sites[index]))
      check = {true, check.tests_alignment, kept.root};
  }
  return plan;
}

std::vector<Demand> demands_of(const KernelCode& code, const Proof& proof, const Plan& plan,
                               const Rooms& rooms) {
  std::map<Root, Demand> demands;
  for (size_t index = 0; index < plan.size(); ++index) {
    const SiteProof& site = proof.sites[index];
    for (const Root root : known_roots_of(site)) {
      if (root.kind != Kind::argument) continue;
      Demand& demand =
          demands.try_emplace(root, Demand{root.index, rooms.of_argument(root.index).is_vague}).first->second;
      if (!plan[index].tests_bounds) {
        demand.begin = std::min(demand.begin, site.reach.begin);
        demand.end = std::max(demand.end, site.reach.end);
      }
      if (!plan[index].tests_alignment)
        demand.alignment = std::max(demand.alignment, code.sites()[index].alignment);
    }
  }
  std::vector<Demand> all;
  all.reserve(demands.size());
  for (const auto& [root, demand] : demands) all.push_back(demand);
  return all;
}

}  // namespace warpcheck::rewrite
