find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# What the command preloads for --gpu. It shares the compilers' wrappers, Python's way in and the care of child
# processes with the CPU device.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB shared CONFIGURE_DEPENDS ../api/compilers/*.cpp ../api/pytorch_pool/*.cpp)
add_library(warpcheck_gpu MODULE ${sources} ${shared} ../api/python/findings.cpp ../api/python/frames.cpp ../api/python/interpreter.cpp
            ../device/device_code.cpp ../loader/interposed/children.cpp ../loader/interposed/exits.cpp)
warpcheck_configure(warpcheck_gpu)
warpcheck_compile_by_folder(warpcheck_gpu)
target_compile_options(warpcheck_gpu PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
# Its dlsym must end in a jump.
set_source_files_properties(hooks/entry_points.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2)
target_include_directories(warpcheck_gpu SYSTEM PRIVATE $<TARGET_PROPERTY:warpcheck_api,INTERFACE_INCLUDE_DIRECTORIES>
                           "${PROJECT_BINARY_DIR}/src/api")
target_link_libraries(warpcheck_gpu PRIVATE warpcheck_rewrite warpcheck_detect warpcheck_loader fmt::fmt-header-only
                      nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_link_options(warpcheck_gpu PRIVATE -static-libstdc++ "LINKER:-z,defs" "LINKER:-Bsymbolic-functions"
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(warpcheck_gpu PROPERTIES LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${WARPCHECK_DEVICE_DIR}")
install(TARGETS warpcheck_gpu LIBRARY DESTINATION "${WARPCHECK_DEVICE_DIR}")
