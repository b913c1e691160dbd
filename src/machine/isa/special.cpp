// The special registers.
#include "machine/block.hpp"
#include "machine/isa/adapters.hpp"
#include "machine/vectors.hpp"

namespace warpcheck::machine::isa {
namespace {

// The step is large enough that a timed wait ends soon, and small enough that two reads still look close
// together.
constexpr uint64_t kCyclesPerClockRead = 64;

// These take the op's immediate: an axis, or whatever else the register's name carries.
template <class T, class Function>
const Op* broadcast(const Op* op, Warp& warp) {
  const auto value = static_cast<T>(Function()(warp, op->immediate));
  return produce<T>(op, warp, [&](T* results) { std::fill_n(results, kWarpSize, value); });
}

template <class Function>
const Op* by_lane(const Op* op, Warp& warp) {
  return produce<uint32_t>(op, warp, [](uint32_t* results) {
    for (int lane = 0; lane < kWarpSize; ++lane) results[lane] = Function()(lane);
  });
}

const Op* thread_index(const Op* op, Warp& warp) {
  const uint32_t* coordinates = warp.block().launch().thread_coordinates(warp.index(), op->immediate);
  return produce<uint32_t>(op, warp, [&](uint32_t* results) {
    for (int first = 0; first < kWarpSize; first += kEight)
      put_vector(results + first, vector_at(coordinates + first));
  });
}

template <class Function>
Handler uniform(Function /*function*/) {
  return vectorized<broadcast<uint32_t, Function>>();
}

template <class Function>
Handler varying(Function /*function*/) {
  return vectorized<by_lane<Function>>();
}

const LaunchConfig& config_of(const Warp& warp) { return warp.block().launch().config(); }

const Op* is_explicit_cluster(const Op* op, Warp& warp) {
  warp.set_predicate(op->slots[0], config_of(warp).has_explicit_clusters ? kAllLanes : 0);
  return op + 1;
}

struct Clock {
  uint64_t operator()(const Warp& warp, int64_t shift) const {
    return (warp.block().launch().machine().clock += kCyclesPerClockRead) >> shift;
  }
};

struct Special {
  Handler read;
  int64_t immediate = 0;
  bool has_axes = false;
  Type type = Type::u32;
};

const std::map<std::string_view, Special>& specials() {
  static const Handler block_index =
      uniform([](const Warp& warp, int64_t axis) { return warp.block().index()[axis]; });
  static const Handler grid_shape =
      uniform([](const Warp& warp, int64_t axis) { return config_of(warp).grid[axis]; });
  static const Handler fixed = uniform([](const Warp&, int64_t value) { return value; });
  static const Handler workspace =
      uniform([](const Warp& warp, int64_t shift) { return config_of(warp).grid_workspace >> shift; });
  static const auto* const table = new std::map<std::string_view, Special>{
      {"%tid", {vectorized<thread_index>(), 0, true}},
      {"%ntid",
       {uniform([](const Warp& warp, int64_t axis) { return config_of(warp).block[axis]; }), 0, true}},
      {"%ctaid", {block_index, 0, true}},
      {"%nctaid", {grid_shape, 0, true}},
      {"%clusterid",
       {uniform([](const Warp& warp, int64_t axis) {
          return warp.block().index()[axis] / config_of(warp).cluster[axis];
        }),
        0, true}},
      {"%nclusterid",
       {uniform([](const Warp& warp, int64_t axis) {
          return config_of(warp).grid[axis] / config_of(warp).cluster[axis];
        }),
        0, true}},
      {"%cluster_ctaid",
       {uniform([](const Warp& warp, int64_t axis) {
          return warp.block().index()[axis] % config_of(warp).cluster[axis];
        }),
        0, true}},
      {"%cluster_nctaid",
       {uniform([](const Warp& warp, int64_t axis) { return config_of(warp).cluster[axis]; }), 0, true}},
      {"%cluster_ctarank", {uniform([](const Warp& warp, int64_t) { return warp.block().rank(); })}},
      {"%cluster_nctarank",
       {uniform([](const Warp& warp, int64_t) { return config_of(warp).cluster.count(); })}},
      {"%laneid", {varying([](int lane) { return lane; })}},
      {"%lanemask_eq", {varying([](int lane) { return lane_bit(lane); })}},
      {"%lanemask_lt", {varying([](int lane) { return lane_bit(lane) - 1; })}},
      {"%lanemask_le", {varying([](int lane) { return lane_bit(lane) * 2 - 1; })}},
      {"%lanemask_gt", {varying([](int lane) { return 0 - lane_bit(lane) * 2; })}},
      {"%lanemask_ge", {varying([](int lane) { return 0 - lane_bit(lane); })}},
      {"%warpid", {uniform([](const Warp& warp, int64_t) { return warp.index(); })}},
      {"%nwarpid", {fixed, 64}},
      {"%smid", {uniform([](const Warp& warp, int64_t) {
         return warp.block().linear_index() % config_of(warp).multiprocessors;
       })}},
      {"%nsmid", {uniform([](const Warp& warp, int64_t) { return config_of(warp).multiprocessors; })}},
      {"%dynamic_smem_size",
       {uniform([](const Warp& warp, int64_t) { return config_of(warp).dynamic_shared_size; })}},
      {"%total_smem_size", {uniform([](const Warp& warp, int64_t) {
         return config_of(warp).dynamic_shared_size + warp.block().launch().kernel().static_shared_size();
       })}},
      {"%envreg1", {workspace, 32}},
      {"%envreg2", {workspace, 0}},
      {"%clock", {uniform(Clock())}},
      {"%clock_hi", {uniform(Clock()), 32}},
      {"%globaltimer_lo", {uniform(Clock())}},
      {"%globaltimer_hi", {uniform(Clock()), 32}},
      {"%clock64", {broadcast<uint64_t, Clock>, 0, false, Type::u64}},
      {"%globaltimer", {broadcast<uint64_t, Clock>, 0, false, Type::u64}},
  };
  return *table;
}

}  // namespace

Value emit_special(Lowering& l, Value to, const ptx::Operand& special) {
  const std::string name = std::string(special.name) + std::string(special.selector);
  if (name == "%reserved_smem_offset_1")
    return emit_move(l, to, l.constant(l.kernel().reserved_shared_address(), to.type));
  if (name == "%is_explicit_cluster" && to.type == Type::pred) {
    l.emit(is_explicit_cluster, {to}, {});
    return to;
  }
  const auto found = specials().find(special.name);
  const size_t axis = special.selector.size() == 2 ? std::string_view("xyz").find(special.selector[1])
                                                   : std::string_view::npos;
  if (found == specials().end() || found->second.has_axes != (axis != std::string_view::npos) ||
      to.type == Type::pred) {
    Lowering::refuse("the register " + name + " is not supported");
  }
  if (name.starts_with("%clock") || name.starts_with("%globaltimer"))
    l.kernel().abilities().reads_clock = true;
  const auto& [read, immediate, has_axes, type] = found->second;
  const bool fits = width_of(type) == width_of(to.type);
  const Value value = fits ? to : l.temporary(type);
  l.emit(read, {value}, {}).immediate = has_axes ? static_cast<int64_t>(axis) : immediate;
  return fits ? to : emit_resize(l, to, value);
}

}  // namespace warpcheck::machine::isa
