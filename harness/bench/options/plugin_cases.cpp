// Loads and validates plugins, and derives their cases.
#include "harness/bench/options/expansion.h"

#include <dlfcn.h>
#include <regex>

namespace {

[[noreturn]] void reject_plugin(const std::string &path, const std::string &reason) {
    throw std::runtime_error("--plugin " + path + ": " + reason);
}

const tenon_plugin *load_plugin(const std::string &path) {
    // Without a slash, dlopen() would search the library path instead of the working directory.
    void *library =
        dlopen(path.starts_with('/') ? path.c_str() : ("./" + path).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library) reject_plugin(path, dlerror());
    const auto describe =
        reinterpret_cast<decltype(&tenon_plugin_describe)>(dlsym(library, "tenon_plugin_describe"));
    if (!describe) reject_plugin(path, "it does not export tenon_plugin_describe()");
    const tenon_plugin *plugin = describe();
    if (!plugin || plugin->abi < 1 || plugin->abi > TENON_PLUGIN_ABI)
        reject_plugin(path,
                      format_string("`abi` is not between 1 and {}; rebuild it with this release",
                                    TENON_PLUGIN_ABI));
    if (!plugin->name || !plugin->version || !plugin->join || !plugin->release)
        reject_plugin(path, "`name`, `version`, `join` and `release` must not be NULL");
    if (!std::regex_match(plugin->name, std::regex(R"(\w[\w-]*)")))
        reject_plugin(path, "`name` may contain only letters, digits, _ and -");
    return plugin;
}

} // namespace

void add_plugin_cases(std::vector<Case> &cases, const Strings &paths) {
    const std::vector<Case> kernel_cases = cases;
    std::set<std::string> used_names{"tenon"};
    used_names.insert_range(list_enum_names(TENON_NAMES_STRATEGY));
    for (const std::string &path : paths) {
        const tenon_plugin *plugin = load_plugin(path);
        if (!used_names.insert(plugin->name).second)
            reject_plugin(path, format_string("the name {} is already taken", plugin->name));
        for (const Case &kernel_case : kernel_cases) {
            Case &config = cases.emplace_back(kernel_case);
            static_cast<tenon_join_options &>(config) = {};
            config.type = kernel_case.type;
            config.memory_limit = 0;
            if (plugin->own_threads) config.pin = Pin::none;
            config.plugin = plugin;
            config.plugin_path = path;
            config.is_strategy_explicit = true;
        }
    }
}
