#include "machine/block.hpp"
#include "machine/isa/adapters.hpp"

namespace warpcheck::machine::isa {
namespace {

struct BarrierMode {
  bool is_aligned;
  bool waits;
  bool has_count;
  bool has_votes;
};

// Operands: the barrier, the number of threads, and the vote. mark_reading_stretches may set the immediate.
const Op* arrive(const Op* op, Warp& warp) {
  const auto mode = op->mode<BarrierMode>();
  const int lane = first_lane(warp.active());
  const uint32_t id = warp.lanes<uint32_t>(op->slots[0])[lane];
  const uint32_t threads = warp.lanes<uint32_t>(op->slots[1])[lane];
  if (id >= Barriers::kCount || threads % kWarpSize != 0 || (mode.has_count && !mode.waits && threads == 0)) {
    warp.fail(op, Failure::bad_barrier);
  } else {
    warp.block().barriers().arrive(
        warp, op, {id, threads, mode.is_aligned, mode.waits, op->immediate != 0},
        mode.has_votes ? std::optional(warp.predicate(op->slots[2])) : std::nullopt);
  }
  return op;
}

const Op* count_votes(const Op* op, Warp& warp) {
  return produce<uint32_t>(
      op, warp, [&](uint32_t* results) { std::fill_n(results, kWarpSize, warp.barrier_votes.yes); });
}

template <bool NeedsAll>
const Op* decide_vote(const Op* op, Warp& warp) {
  const auto [yes, all] = warp.barrier_votes;
  warp.set_predicate(op->slots[0], (NeedsAll ? yes == all : yes != 0) ? kAllLanes : 0);
  return op + 1;
}

void lower_barrier(Lowering& l) {
  const size_t first = l.has(".red") ? 1 : 0;
  const bool has_count = l.operand_count() > 2 * first + 1 || l.has(".arrive");
  l.expect_operands(2 * first + (has_count ? 2 : 1));
  const std::vector<Value> inputs{
      l.input(first, Type::u32), has_count ? l.input(first + 1, Type::u32) : l.constant(0, Type::u32),
      l.has(".red") ? l.input(l.operand_count() - 1, Type::pred) : l.constant(0, Type::pred)};
  if (has_count) l.kernel().abilities().orders_memory = true;
  l.emit(arrive, {}, inputs, {Flow::decide})
      .with_mode(BarrierMode{opcode_of(l.instruction()) == "bar" || l.has(".aligned"), !l.has(".arrive"),
                             has_count, l.has(".red")});
  if (!l.has(".red")) return;
  l.emit(l.has(".popc")  ? count_votes
         : l.has(".and") ? decide_vote<true>
                         : decide_vote<false>,
         {l.output(0, l.type())}, {});
}

}  // namespace

void add_barrier_forms(Forms& forms) {
  for (const std::string head : {"bar [.cta]", "barrier [.cta] [.aligned]"}) {
    for (const char* tail : {" .sync|.arrive", " .red .popc .u32", " .red .and|.or .pred"})
      forms.add(head + tail, lower_barrier);
  }
}

}  // namespace warpcheck::machine::isa
