find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(pugixml REQUIRED)
find_package(tomlplusplus REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(warpcheck_command ${sources})
warpcheck_configure(warpcheck_command)
warpcheck_compile_by_folder(warpcheck_command)
warpcheck_optimise_lightly(warpcheck_command)
target_link_libraries(warpcheck_command PRIVATE warpcheck_formats CLI11::CLI11 fmt::fmt-header-only warpcheck_loader
                      pugixml::pugixml tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})
add_dependencies(warpcheck_command warpcheck_preload warpcheck_gpu warpcheck)

# The command finds the rest of warpcheck from where it lies, so an installation can be moved.
foreach(part LIBDIR INCLUDEDIR)
  file(RELATIVE_PATH ${part} "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_${part}}")
endforeach()
target_compile_definitions(warpcheck_command PRIVATE WARPCHECK_VERSION="${PROJECT_VERSION}" WARPCHECK_LIBDIR="${LIBDIR}"
                           WARPCHECK_INCLUDEDIR="${INCLUDEDIR}" WARPCHECK_DEVICE="$<TARGET_FILE_NAME:warpcheck_preload>"
                           WARPCHECK_GPU_CHECKS="$<TARGET_FILE_NAME:warpcheck_gpu>")
set(WARPCHECK_SANITIZER_RUNTIME "" CACHE STRING "In a build with a sanitizer, its library, which programs must load first")
target_compile_definitions(warpcheck_command PRIVATE WARPCHECK_SANITIZER_RUNTIME="${WARPCHECK_SANITIZER_RUNTIME}")
set_target_properties(warpcheck_command PROPERTIES OUTPUT_NAME warpcheck EXPORT_NAME command
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}")
if(NOT PROJECT_SOURCE_DIR STREQUAL PROJECT_BINARY_DIR)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_INCLUDEDIR}" SYMBOLIC)
endif()
