# The programs that `warpcheck selftest` starts, one a language. The command shows one that is missing as skipped.
find_package(CUDAToolkit QUIET)
find_package(OpenCL QUIET)
find_file(WARPCHECK_OPENCL_HPP CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS})

warpcheck_layer(warpcheck_selftest main.cpp ranges.cpp results.cpp)
# The library's CUDA feature is an error in a folder that CMake read before that language was enabled.
target_link_libraries(warpcheck_selftest INTERFACE "$<LINK_ONLY:warpcheck>")
target_include_directories(warpcheck_selftest PUBLIC "${PROJECT_SOURCE_DIR}/include")

# Installed as plain files, which nothing strips: the CPU device needs the CUDA runtime's symbols.
function(add_selftest language)
  set(target warpcheck_selftest_${language})
  add_executable(${target} ${ARGN})
  warpcheck_configure(${target})
  target_link_libraries(${target} PRIVATE warpcheck_selftest)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME selftest-${language} LINKER_LANGUAGE CXX
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${WARPCHECK_DEVICE_DIR}"
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/..")
  add_dependencies(warpcheck_command ${target})
  install(PROGRAMS "$<TARGET_FILE:${target}>" DESTINATION "${WARPCHECK_DEVICE_DIR}")
endfunction()

if(OpenCL_FOUND AND WARPCHECK_OPENCL_HPP)
  file(READ launch.h launch_h)
  file(READ kernel.h kernel_h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS launch.h kernel.h)
  configure_file(kernel_text.hpp.in generated/selftest/kernel_text.hpp @ONLY)
  add_selftest(opencl opencl.cpp)
  target_include_directories(warpcheck_selftest_opencl PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
  target_link_libraries(warpcheck_selftest_opencl PRIVATE OpenCL::OpenCL)
endif()

# Enabling CMake's CUDA language here would choose the architectures of a project that has fetched this one.
if(CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cudart_static)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/cuda.o")
  add_custom_command(OUTPUT "${object}" DEPENDS cuda.cu DEPFILE "${object}.d" VERBATIM COMMAND_EXPAND_LISTS
    COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -std=c++17 -arch=sm_75 -Xcompiler=-fPIC
            "$<$<BOOL:${CMAKE_CUDA_HOST_COMPILER}>:-ccbin=${CMAKE_CUDA_HOST_COMPILER}>"
            "$<$<BOOL:${WARPCHECK_WERROR}>:-Werror=all-warnings>"
            "-I${PROJECT_SOURCE_DIR}/include" "-I${PROJECT_SOURCE_DIR}/src" -MD -MF "${object}.d"
            -c "${CMAKE_CURRENT_SOURCE_DIR}/cuda.cu" -o "${object}")
  add_selftest(cuda "${object}")
  target_link_libraries(warpcheck_selftest_cuda PRIVATE CUDA::cudart_static)
endif()
