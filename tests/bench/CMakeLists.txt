# Two test builds of tenon-bench that do not measure the machine. One also injects faults.
add_library(fake_machine_speed OBJECT fake_machine_speed.cpp)
target_link_libraries(fake_machine_speed PRIVATE tenon_machine)
add_executable(tenon-bench-unprofiled)
add_executable(tenon-bench-faulty fake_clock.c fake_pmu.c faulty_kernel.c)
foreach(program IN ITEMS tenon-bench-unprofiled tenon-bench-faulty)
    target_link_libraries(${program} PRIVATE tenon_bench fake_machine_speed)
    set_target_properties(${program} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/testing)
endforeach()
target_link_options(tenon-bench-faulty PRIVATE
    LINKER:--wrap=tenon_keys_count,--wrap=tenon_keys_join,--wrap=tenon_keys_stream,--wrap=tenon_join
    LINKER:--wrap=syscall
    LINKER:--wrap=tenon_context_set_interrupt,--wrap=_ZNSt6chrono3_V212steady_clock3nowEv)

find_package(OpenMP REQUIRED COMPONENTS CXX)
tenon_add_test(counters SOURCES test_counters.cpp LIBRARIES tenon_machine OpenMP::OpenMP_CXX)
tenon_add_test(machine SOURCES test_machine.cpp LIBRARIES tenon_machine OpenMP::OpenMP_CXX)
tenon_add_test(sampling LIBRARIES tenon_machine
    SOURCES test_sampling.cpp ${PROJECT_SOURCE_DIR}/harness/bench/runner/sampling.cpp)

tenon_add_test(roofline_model LIBRARIES tenon_machine SOURCES test_roofline_model.cpp
    ${PROJECT_SOURCE_DIR}/harness/bench/runner/key_reuse.cpp
    ${PROJECT_SOURCE_DIR}/harness/bench/roofline/model.cpp)

# The shipped plugins, and a faulty one. None links to Tenon.
foreach(name IN ITEMS pure_copy pure_random_read)
    add_library(${name}_plugin MODULE ${PROJECT_SOURCE_DIR}/harness/bench/plugin/${name}.c)
    target_link_libraries(${name}_plugin PRIVATE OpenMP::OpenMP_C)
endforeach()
add_library(example_plugin MODULE ${PROJECT_SOURCE_DIR}/harness/bench/plugin/example.c)
add_library(faulty_plugin MODULE faulty_plugin.c)
foreach(plugin IN ITEMS example_plugin faulty_plugin pure_copy_plugin pure_random_read_plugin)
    target_include_directories(${plugin} PRIVATE
        ${PROJECT_SOURCE_DIR}/harness/bench/plugin ${PROJECT_SOURCE_DIR}/kernels/include)
    set_target_properties(${plugin} PROPERTIES
        PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/testing)
endforeach()
