# The device finds the Python package beside itself, so the command needs no wheel to check Python.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${WARPCHECK_DEVICE_DIR}/python")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/warpcheck" "${PROJECT_BINARY_DIR}/${WARPCHECK_DEVICE_DIR}/python/warpcheck" SYMBOLIC)
install(DIRECTORY warpcheck DESTINATION "${WARPCHECK_DEVICE_DIR}/python" PATTERN __pycache__ EXCLUDE)

# A wheel (see wheel/) puts the libraries that these need in a folder of its own. The old kind of search path also
# serves what those libraries need in turn.
set_target_properties(warpcheck_preload warpcheck_gpu PROPERTIES INSTALL_RPATH "$ORIGIN/bundled")
set_target_properties(warpcheck_command PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/warpcheck/bundled")
foreach(target warpcheck_preload warpcheck_gpu warpcheck_command)
  # Otherwise CMake pads the path with an empty entry, which makes every start search the working directory.
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  target_link_options(${target} PRIVATE "LINKER:--disable-new-dtags")
endforeach()
