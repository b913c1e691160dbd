// The device, used with no API and no CUDA header.
#include <gtest/gtest.h>

#include "device/checked_work.hpp"
#include "device/contexts.hpp"
#include "device/launches.hpp"
#include "device/memory/copies.hpp"
#include "loader/inert_code.hpp"

namespace warpcheck::device {
namespace {

constexpr const char* kStoreIndex = R"(.version 8.0
.target sm_75
.address_size 64
.visible .entry store_index(.param .u64 out) {
  .reg .b32 %index;
  .reg .b64 %address;
  ld.param.u64 %address, [out];
  mov.u32 %index, %tid.x;
  mad.wide.u32 %address, %index, 4, %address;
  st.global.u32 [%address], %index;
  ret;
})";

// A process has one platform, and so all of these tests share one journal.
class Device : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    folder = testing::TempDir() + "warpcheck-device-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    setenv(report::kJournalVariable, folder.c_str(), 1);
    report::write_settings(folder, {});
    journal = std::make_unique<report::JournalReader>(folder, [](const report::Finding&) {});
    Process::instance().prefer_card(Card::for_arch(90));
    ASSERT_EQ(run([](Call& call) { call.device(); }), Error::none);
  }
  static void TearDownTestSuite() { std::filesystem::remove_all(folder); }

  static Error run(const std::function<void(Call&)>& body) { return Call::run({"a test"}, body); }

  static std::vector<uint32_t> launch_on_four_words(uint32_t threads) {
    std::vector<uint32_t> words(4);
    const Error error = run([&](Call& call) {
      KernelSymbol& kernel =
          Process::instance().modules().add(std::string(kStoreIndex)).add_kernel("store_index");
      void* out = allocate(call, machine::MemoryKind::device, 16);
      std::array<void*, 1> arguments{static_cast<void*>(&out)};
      launch(call, {&kernel, {1}, {threads}, arguments.data()}, {});
      submit_copy(call, checked_copy(call, {address_of(words.data())}, {address_of(out)}, {16}, {}),
                  std::nullopt);
    });
    EXPECT_EQ(error, Error::none);
    journal->poll();
    return words;
  }

  static inline std::string folder;
  static inline std::unique_ptr<report::JournalReader> journal;
};

TEST_F(Device, KeepsTheCardThatWasChosenBeforeAnyModule) {
  launch_on_four_words(4);
  run([](Call& call) { EXPECT_EQ(call.platform().card.arch, 90); });
}

TEST_F(Device, RunsAndChecksAModuleFromText) {
  EXPECT_EQ(launch_on_four_words(4), std::vector<uint32_t>({0, 1, 2, 3}));
  EXPECT_FALSE(journal->collection().contains(report::Kind::out_of_bounds));
  launch_on_four_words(5);
  EXPECT_TRUE(journal->collection().contains(report::Kind::out_of_bounds));
}

TEST_F(Device, FailsWithErrorsOfItsOwn) {
  EXPECT_EQ(run([](Call& call) { allocate(call, machine::MemoryKind::device, UINT64_MAX); }),
            Error::out_of_memory);
  EXPECT_EQ(run([](Call& call) { enable_peer_access(call, 7); }), Error::invalid_device);
}

TEST_F(Device, PassesOnUndefinedElementsOfCheckedWorkUntilTheyAreRead) {
  Operand in{.name = "in", .element_size = 4, .steps = {{4, 1}}};
  Operand out{.name = "out", .element_size = 4, .steps = {{4, 2}}};
  run([&](Call& call) {
    in.pointer = address_of(allocate(call, machine::MemoryKind::device, 16));
    out.pointer = address_of(allocate(call, machine::MemoryKind::device, 28));
    submit_fill(call, checked_fill(call, {in.pointer}, {12}, 0), std::nullopt);
    submit_checked(call, {}, [&](CheckedMemory& memory) {
      memory.carry(in);
      memory.write(out, memory.origins_in(in));
    });
    EXPECT_TRUE(run_checked(call, {}, [&](CheckedMemory& memory) {
      EXPECT_EQ(memory.origins_in(out), Origins({0, 0, 0, memory.first_origin_in(out)}));
      EXPECT_FALSE(memory.has_faulted());
    }));
  });
  journal->poll();
  EXPECT_FALSE(journal->collection().contains(report::Kind::uninitialized));
  run([&](Call& call) { run_checked(call, {}, [&](CheckedMemory& memory) { memory.read(out); }); });
  journal->poll();
  EXPECT_TRUE(journal->collection().contains(report::Kind::uninitialized));
}

TEST(Memory, KeepsARangeWhileItsStorageComesAndGoes) {
  machine::Memory memory(1 << 20);
  machine::Allocation& range = *memory.reserve({.size = 1000});
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(range.is_freed && range.storage == nullptr && memory.used_on(0) == 0);
    memory.back(range);
    EXPECT_TRUE(!range.is_freed && range.region.data == range.storage->data() && memory.used_on(0) == 1000);
    memory.free(range, {});
    memory.collect();
    EXPECT_EQ(memory.find(range.region.address), &range);
  }
}

#ifdef __x86_64__
TEST(InertCode, IsOnlyWhatStoresNothingOutsideItsStack) {
  const auto is_inert = [](const char* code) { return loader::is_inert(code); };
  EXPECT_TRUE(is_inert("\xC3"));                                      // ret
  EXPECT_TRUE(is_inert("\x55\x48\x89\xE5\x48\x89\x7D\xF8\x5D\xC3"));  // It spills its argument.
  EXPECT_FALSE(is_inert("\x89\x07\xC3"));                             // mov [rdi], eax
  EXPECT_FALSE(is_inert("\x48\x89\xFD\x89\x45\x08\xC3"));             // The same through rbp.
  EXPECT_FALSE(is_inert("\x41\x89\x45\x08\xC3"));                     // mov [r13], eax
  EXPECT_FALSE(is_inert("\x74\x01\xC3\x0F\x05\xC3"));                 // A system call behind a branch.
  EXPECT_FALSE(is_inert("\xFF\xE0"));                                 // jmp rax
}
#endif

}  // namespace
}  // namespace warpcheck::device
