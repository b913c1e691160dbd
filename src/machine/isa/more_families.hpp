// Families of instructions that lend no ops to the decoder or to the others.
#pragma once

#include <array>

#include "machine/forms.hpp"

namespace warpcheck::machine::isa {

void add_async_copy_forms(Forms& forms);
void add_fragment_forms(Forms& forms);
void add_mbarrier_forms(Forms& forms);
void add_mma_forms(Forms& forms);
void add_stack_forms(Forms& forms);
void add_video_forms(Forms& forms);

inline constexpr std::array kMoreFamilies{add_async_copy_forms, add_fragment_forms, add_mbarrier_forms,
                                          add_mma_forms,        add_stack_forms,    add_video_forms};

}  // namespace warpcheck::machine::isa
