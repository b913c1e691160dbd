// The families of instructions. Each is a file in this folder that adds its forms to the table.
#pragma once

#include <array>

#include "machine/forms.hpp"

namespace warpcheck::machine::isa {

void add_async_copy_forms(Forms& forms);
void add_atomic_forms(Forms& forms);
void add_barrier_forms(Forms& forms);
void add_bit_forms(Forms& forms);
void add_bulk_copy_forms(Forms& forms);
void add_call_forms(Forms& forms);
void add_cluster_forms(Forms& forms);
void add_collective_forms(Forms& forms);
void add_comparison_forms(Forms& forms);
void add_control_forms(Forms& forms);
void add_conversion_forms(Forms& forms);
void add_float_forms(Forms& forms);
void add_fragment_forms(Forms& forms);
void add_half_forms(Forms& forms);
void add_integer_forms(Forms& forms);
void add_load_store_forms(Forms& forms);
void add_mbarrier_forms(Forms& forms);
void add_mma_forms(Forms& forms);
void add_move_forms(Forms& forms);
void add_stack_forms(Forms& forms);
void add_surface_forms(Forms& forms);
void add_tensor_copy_forms(Forms& forms);
void add_tensor_map_forms(Forms& forms);
void add_texture_forms(Forms& forms);
void add_video_forms(Forms& forms);
void add_wgmma_forms(Forms& forms);

// Where the forms of two families match an instruction, the earlier family is used.
inline constexpr std::array kFamilies{
    add_atomic_forms,     add_barrier_forms,    add_bit_forms,      add_call_forms,
    add_collective_forms, add_comparison_forms, add_control_forms,  add_conversion_forms,
    add_float_forms,      add_half_forms,       add_integer_forms,  add_load_store_forms,
    add_move_forms,       add_async_copy_forms, add_fragment_forms, add_mbarrier_forms,
    add_mma_forms,        add_stack_forms,      add_video_forms,    add_surface_forms,
    add_texture_forms,    add_bulk_copy_forms,  add_cluster_forms,  add_tensor_copy_forms,
    add_tensor_map_forms, add_wgmma_forms,
};

}  // namespace warpcheck::machine::isa
