find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

warpcheck_layer(warpcheck_report collection.cpp finding.cpp journal.cpp json.cpp labels.cpp names.cpp own_code.cpp paths.cpp printed_by_tests.cpp processes.cpp races.cpp source_lines.cpp text.cpp)
warpcheck_optimise_lightly(warpcheck_report)
target_link_libraries(warpcheck_report PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)

# What only the command needs. It is built when the command is.
warpcheck_layer(warpcheck_formats annotations.cpp cache.cpp coverage.cpp declarations.cpp explanations.cpp gpu_notes.cpp html.cpp sarif.cpp selection.cpp settings.cpp terminal.cpp)
warpcheck_optimise_lightly(warpcheck_formats)
set_target_properties(warpcheck_formats PROPERTIES EXCLUDE_FROM_ALL ON)
target_link_libraries(warpcheck_formats PUBLIC warpcheck_report PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)
