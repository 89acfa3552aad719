#include "harness/bench/suites/builtin_suites.h"

// clang-format off
const tenon_builtin_suite tenon_builtin_suites[] = {
    {"auto", (const char[]){
#embed "auto.suite" suffix(, 0)
    }}, {"cliffs", (const char[]){
#embed "cliffs.suite" suffix(, 0)
    }}, {"full", (const char[]){
#embed "full.suite" suffix(, 0)
    }}, {"h2o", (const char[]){
#embed "h2o.suite" suffix(, 0)
    }}, {"isa", (const char[]){
#embed "isa.suite" suffix(, 0)
    }}, {"map", (const char[]){
#embed "map.suite" suffix(, 0)
    }}, {"memory", (const char[]){
#embed "memory.suite" suffix(, 0)
    }}, {"paper", (const char[]){
#embed "paper.suite" suffix(, 0)
    }}, {"quick", (const char[]){
#embed "quick.suite" suffix(, 0)
    }}, {"ranges", (const char[]){
#embed "ranges.suite" suffix(, 0)
    }}, {"scale", (const char[]){
#embed "scale.suite" suffix(, 0)
    }}, {"selectivity", (const char[]){
#embed "selectivity.suite" suffix(, 0)
    }}, {"skew", (const char[]){
#embed "skew.suite" suffix(, 0)
    }}, {"star", (const char[]){
#embed "star.suite" suffix(, 0)
    }}, {"threads", (const char[]){
#embed "threads.suite" suffix(, 0)
    }}, {"tpch", (const char[]){
#embed "tpch.suite" suffix(, 0)
    }}, {"tuning", (const char[]){
#embed "tuning.suite" suffix(, 0)
    }}, {"types", (const char[]){
#embed "types.suite" suffix(, 0)
    }}, {}};
// clang-format on
