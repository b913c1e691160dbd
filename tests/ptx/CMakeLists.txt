find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_executable(reprint_ptx reprint.cpp)
warpcheck_configure(reprint_ptx)
target_link_libraries(reprint_ptx PRIVATE warpcheck_ptx)

add_test(NAME ptx.round_trip COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/round_trip.py"
                                     $<TARGET_FILE:reprint_ptx> "${CMAKE_CUDA_COMPILER}")
