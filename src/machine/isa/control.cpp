// Branches, and the ways in which a thread ends.
#include "machine/block.hpp"
#include "machine/isa/adapters.hpp"

namespace warpcheck::machine::isa {
namespace {

// The lanes that pass the guard. The op's mode is a mask that inverts the predicate if the guard is negated.
Lanes passing(const Op& op, const Warp& warp) {
  return (warp.predicate(op.slots[0]) ^ op.mode<Lanes>()) & warp.active();
}

Lanes inversion(bool sense) { return sense ? 0 : kAllLanes; }

const Op* branch(const Op* op, Warp& warp) { return warp.branch(op, passing(*op, warp)); }

const Op* exit_if(const Op* op, Warp& warp) {
  if (const Lanes leaving = passing(*op, warp); leaving != 0) [[unlikely]] {
    warp.exit(leaving);
    return op + 1;
  }
  return warp.proceed(op + 1);
}

const Op* count(const Op* op, Warp& warp) {
  reinterpret_cast<std::atomic<uint64_t>*>(op->immediate)
      ->fetch_add(std::popcount(passing(*op, warp)), std::memory_order_relaxed);
  return op + 1;
}

const Op* note_loop_exit(const Op* op, Warp& warp) {
  if (const Lanes leaving = passing(*op, warp); leaving != 0) {
    warp.block().notify(&BlockObserver::on_loop_exit, Place{warp, warp.frame(), *op, leaving},
                        static_cast<uint32_t>(op->immediate));
  }
  return op + 1;
}

const Op* leave_function(const Op* op, Warp& warp) {
  warp.return_from_call();
  return op;
}

const Op* fail(const Op* op, Warp& warp) {
  warp.fail(op, op->mode<Failure>());
  return op;
}

const Op* sleep(const Op* op, Warp& warp) {
  constexpr uint32_t kLongestSleep = 1'000'000;
  warp.block().launch().machine().clock +=
      std::min(warp.lanes<uint32_t>(op->slots[0])[first_lane(warp.active())], kLongestSleep);
  return op + 1;
}

void emit_exit(Lowering& l, std::pair<Value, bool> guard) {
  l.emit(exit_if, {}, {guard.first}, {Flow::decide}).with_mode(inversion(guard.second));
}

// Lanes that jump to an exit leave at once. Waiting there, they would hold up barriers and slow the rest.
void lower_branch(Lowering& l) {
  l.expect_operands(1);
  if (l.leads_to_exit(l.operand(0)) && !l.kernel().program().options().counts_executions)
    return emit_exit(l, l.guard());
  emit_branch(l, l.guard(), l.label_of(l.operand(0)));
}

void lower_indexed_branch(Lowering& l) {
  l.expect_operands(2);
  const Value index = l.input(0, Type::u32);
  const std::vector<ptx::Operand>& targets = l.operand(1).parts;
  for (size_t place = 0; place < targets.size(); ++place) {
    const Value is_chosen = l.temporary(Type::pred);
    l.emit(dense([](uint32_t a, uint32_t b) { return a == b; }).run, {is_chosen},
           {index, l.constant(place, Type::u32)}, {Flow::equality});
    emit_branch(l, {is_chosen, true}, l.label_of(targets[place]));
  }
  l.emit(fail, {}, {}).with_mode(Failure::trap);
}

template <void (BlockObserver::*Event)(const Warp&)>
const Op* announce(const Op* op, Warp& warp) {
  warp.block().notify(Event, warp);
  return op + 1;
}

}  // namespace

void emit_refusal(Lowering& l) { l.emit(fail, {}, {}).with_mode(Failure::unsupported); }

void emit_return(Lowering& l) { l.emit(leave_function, {}, {}); }

void emit_count(Lowering& l, std::atomic<uint64_t>& counter) {
  const auto [predicate, sense] = l.guard();
  l.emit(count, {}, {predicate}, {Flow::own}).with_mode(inversion(sense)).immediate =
      reinterpret_cast<int64_t>(&counter);
}

void emit_loop_exit(Lowering& l, std::pair<Value, bool> guard, uint32_t loop) {
  l.emit(note_loop_exit, {}, {guard.first}, {Flow::own}).with_mode(inversion(guard.second)).immediate = loop;
}

void emit_branch(Lowering& l, std::pair<Value, bool> guard, Lowering::Label label) {
  l.emit_jump(branch, {guard.first}, label).with_mode(inversion(guard.second));
}

void add_control_forms(Forms& forms) {
  forms.add("bra [.uni]", lower_branch);
  forms.add("brx .idx [.uni]", lower_indexed_branch);
  forms.add("ret [.uni]", emit_return);
  forms.add("exit", [](Lowering& l) { emit_exit(l, {l.constant(1, Type::pred), true}); });
  for (const char* opcode : {"trap", "brkpt"}) {
    forms.add(opcode, [](Lowering& l) { l.emit(fail, {}, {}).with_mode(Failure::trap); });
  }
  forms.add("nanosleep .u32", [](Lowering& l) { l.emit(sleep, {}, {l.input(0, Type::u32)}); });
  forms.add("pmevent [.mask]", [](Lowering& /*l*/) {});
  // A kernel's predecessor has always ended before it runs, so these only tell the observers.
  forms.add("griddepcontrol .launch_dependents|.wait", [](Lowering& l) {
    l.emit(l.has(".wait") ? announce<&BlockObserver::on_predecessor_awaited>
                          : announce<&BlockObserver::on_successor_allowed>,
           {}, {});
  });
}

}  // namespace warpcheck::machine::isa
