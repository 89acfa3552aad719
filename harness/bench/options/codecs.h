// The Codec of each type of Case member.
#pragma once

#include "harness/bench/options/options.h"

#include <strings.h>

// `names` is indexed by value, and matches case-insensitively.
template <class Enum> Codec make_enum_codec(Enum Case::*member, const Strings &names) {
    return {"one of " + join_strings(names, ", "),
            [=](Case &config, const std::string &string) {
                size_t value = 0;
                while (value < names.size() &&
                       strcasecmp(string.c_str(), names[value].c_str()) != 0)
                    value++;
                if (value < names.size()) config.*member = Enum(value);
                return value < names.size();
            },
            [=](const Case &config) { return names[size_t(config.*member)]; }};
}

// For a library enumeration, whose parser also accepts aliases.
template <class Enum>
Codec make_enum_codec(Enum tenon_join_options::*member, tenon_vocabulary enumeration) {
    Codec codec = make_enum_codec<Enum>(member, list_enum_names(enumeration));
    codec.parse = [=](Case &config, const std::string &string) {
        const int value = tenon_parse_name(enumeration, string.c_str());
        if (value >= 0) config.*member = Enum(value);
        return value >= 0;
    };
    return codec;
}

template <class Count, class Owner> Codec make_count_codec(Count Owner::*member, uint64_t max) {
    return {format_string("a whole number from 1 to {}", max),
            [=](Case &config, const std::string &string) {
                const uint64_t count = parse_count(string).value_or(0);
                config.*member = Count(count);
                return count >= 1 && count <= max;
            },
            [=](const Case &config) { return std::to_string(config.*member); },
            [=](const Case &config) { return format_count(config.*member); }};
}

// For a count whose value 0 is written "auto".
template <class Count, class Owner>
Codec make_auto_count_codec(Count Owner::*member, uint64_t max) {
    const Codec count = make_count_codec(member, max);
    return {"auto or " + count.valid_values,
            [=](Case &config, const std::string &string) {
                config.*member = 0;
                return string == "auto" || count.parse(config, string);
            },
            [=](const Case &config) { return config.*member ? count.format(config) : "auto"; }};
}

inline Codec make_double_codec(double Case::*member) {
    return {"a number, 0 or more",
            [=](Case &config, const std::string &string) {
                config.*member = parse_double(string).value_or(-1);
                return config.*member >= 0;
            },
            [=](const Case &config) { return format_exact(config.*member); }};
}

inline Codec disallow_list(Codec codec) {
    codec.accepts_list = false;
    return codec;
}

// Accepts no list, because file and column names may contain commas.
inline Codec make_string_codec(std::string Case::*member, const char *valid_values) {
    return disallow_list({valid_values,
                          [=](Case &config, const std::string &string) {
                              config.*member = string;
                              return !string.empty();
                          },
                          [=](const Case &config) { return config.*member; }});
}
