# What the wheel holds beside the Python package: the command, its device, and the shared libraries that they need.
cmake_minimum_required(VERSION 3.22)
project(warpcheck_wheel LANGUAGES NONE)
cmake_path(SET root NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../..")

set(WARPCHECK_BUILD "" CACHE PATH "A finished build to pack, in place of a new one")
if(NOT WARPCHECK_BUILD)
  set(WARPCHECK_BUILD "${CMAKE_CURRENT_BINARY_DIR}/command")
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import nvidia.cu13; print(list(nvidia.cu13.__path__)[0], end='')"
                  OUTPUT_VARIABLE toolkit COMMAND_ERROR_IS_FATAL ANY)
  include(ExternalProject)
  ExternalProject_Add(command SOURCE_DIR "${root}" BINARY_DIR "${WARPCHECK_BUILD}" INSTALL_COMMAND ""
    CMAKE_ARGS -DBUILD_TESTING=OFF -DCMAKE_INSTALL_LIBDIR=lib "-DWARPCHECK_CUDA_HEADERS=${toolkit}/include"
               -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON -DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON
    BUILD_COMMAND "${CMAKE_COMMAND}" --build . --target warpcheck_command USES_TERMINAL_BUILD ON)
endif()

set(command "${WARPCHECK_BUILD}/bin/warpcheck")
set(device "${WARPCHECK_BUILD}/lib/warpcheck/libwarpcheck_device.so")
install(PROGRAMS "${command}" DESTINATION bin)
install(FILES "${device}" "${WARPCHECK_BUILD}/lib/warpcheck/libwarpcheck_gpu.so" DESTINATION lib/warpcheck)
# For `warpcheck app.cu`.
install(DIRECTORY "${root}/include/warpcheck" DESTINATION include)
install(DIRECTORY "${WARPCHECK_BUILD}/lib/" DESTINATION lib FILES_MATCHING PATTERN "libwarpcheck.so*" PATTERN warpcheck EXCLUDE)
install(CODE "set(command [[${command}]])\nset(device [[${device}]])")
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${command}" MODULES "${device}" RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^(ld-linux.*|libc|libm|libgcc_s|libstdc\\+\\+)\\.so")
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(REAL_PATH "${library}" real)
    file(INSTALL "${real}" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/warpcheck/bundled" RENAME "${name}" TYPE FILE)
  endforeach()
]])
