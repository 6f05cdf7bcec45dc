/* The ROCm probe. It prints the gfx name of the best GPU: a discrete one first, then the most memory. */
#include <stdio.h>
#include <string.h>

#include "driver.h"
#include "rocm_api.h"

const char backend[] = "rocm";

static struct rocm_api api;

static bool succeeded(unsigned status, const char *call, text fault)
{
    const char *meaning = NULL;
    if (status == ROCM_SUCCESS)
        return true;
    /* The runtime gives this status when it cannot open the kernel's driver, and words it otherwise. */
    if (status == ROCM_OUT_OF_RESOURCES)
        meaning = "is there an AMD GPU, and may this user open /dev/kfd (the group `render`)?";
    else if (api.hsa_status_string)
        api.hsa_status_string(status, &meaning);
    explain(fault, "%s failed with 0x%x: %s", call, status, meaning ? meaning : "an unknown error");
    return false;
}

static bool load(text fault)
{
    if (!load_driver("libhsa-runtime64.so.1", "ROCm is needed, with its libraries on the search path", fault))
        return false;
    LOOK_UP(api, hsa_init, fault);
    LOOK_UP(api, hsa_shut_down, fault);
    LOOK_UP(api, hsa_iterate_agents, fault);
    LOOK_UP(api, hsa_agent_get_info, fault);
    /* The verdict does not depend on the rest. */
    LOOK_UP(api, hsa_status_string, NULL);
    LOOK_UP(api, hsa_amd_agent_iterate_memory_pools, NULL);
    LOOK_UP(api, hsa_amd_memory_pool_get_info, NULL);
    return !fault[0];
}

static bool ask(rocm_object agent, unsigned attribute, void *value)
{
    return api.hsa_agent_get_info(agent, attribute, value) == ROCM_SUCCESS;
}

/* A GPU's global pools are views of one memory, so its size is the largest and not the sum. */
static unsigned visit_pool(rocm_object pool, void *data)
{
    uint64_t *largest = data;
    uint32_t segment;
    size_t size;
    if (api.hsa_amd_memory_pool_get_info(pool, ROCM_POOL_SEGMENT, &segment) == ROCM_SUCCESS &&
        segment == ROCM_SEGMENT_GLOBAL &&
        api.hsa_amd_memory_pool_get_info(pool, ROCM_POOL_SIZE, &size) == ROCM_SUCCESS &&
        (*largest == UNKNOWN_BYTES || size > *largest))
        *largest = size;
    return ROCM_SUCCESS;
}

static void describe(rocm_object agent, struct device *device)
{
    uint16_t major, minor;
    uint8_t properties[8] = {0};
    uint64_t available;
    ask(agent, ROCM_AGENT_PRODUCT_NAME, device->name);
    if (ask(agent, ROCM_AGENT_VERSION_MAJOR, &major) && ask(agent, ROCM_AGENT_VERSION_MINOR, &minor))
        snprintf(device->api_version, sizeof device->api_version, "%u.%u", major, minor);
    if (ask(agent, ROCM_AGENT_MEMORY_PROPERTIES, properties))
        device->kind = properties[0] & ROCM_MEMORY_OF_APU ? "integrated" : "discrete";
    if (ask(agent, ROCM_AGENT_MEMORY_AVAILABLE, &available))
        device->free_bytes = available;
    if (api.hsa_amd_agent_iterate_memory_pools && api.hsa_amd_memory_pool_get_info)
        api.hsa_amd_agent_iterate_memory_pools(agent, visit_pool, &device->total_bytes);
}

static unsigned visit_agent(rocm_object agent, void *report)
{
    const char *call = "hsa_agent_get_info";
    uint32_t kind = ROCM_KIND_GPU;
    unsigned status = api.hsa_agent_get_info(agent, ROCM_AGENT_KIND, &kind);
    /* The host's CPUs are agents too, and HIP does not count them. */
    if (kind != ROCM_KIND_GPU)
        return ROCM_SUCCESS;
    struct device *device = add_device(report);
    char *gfx = device->architecture;
    if (!succeeded(status, call, device->why_not) ||
        !succeeded(api.hsa_agent_get_info(agent, ROCM_AGENT_NAME, gfx), call, device->why_not))
        return ROCM_SUCCESS;
    describe(agent, device);
    /* A preset's name has no target features, as in gfx90a:xnack-. */
    gfx[strcspn(gfx, ":")] = 0;
    if (strncmp(gfx, "gfx", 3) || !gfx[3] || gfx[3 + strspn(gfx + 3, "0123456789abcdef")]) {
        explain(device->why_not, "the runtime calls it \"%s\", which is no gfx name; update ROCm", gfx);
        gfx[0] = 0;
    }
    return ROCM_SUCCESS;
}

static bool better(const struct device *one, const struct device *other)
{
    bool integrated = !strcmp(one->kind, "integrated");
    if (integrated != !strcmp(other->kind, "integrated"))
        return !integrated;
    return one->total_bytes != UNKNOWN_BYTES &&
           (other->total_bytes == UNKNOWN_BYTES || one->total_bytes > other->total_bytes);
}

void survey(struct report *report)
{
    if (!load(report->fault) || !succeeded(api.hsa_init(), "hsa_init", report->fault))
        return;
    succeeded(api.hsa_iterate_agents(visit_agent, report), "hsa_iterate_agents", report->fault);
    api.hsa_shut_down();

    const struct device *best = NULL;
    for (const struct device *device = report->devices; device; device = device->next) {
        if (usable(device) && (!best || better(device, best)))
            best = device;
    }
    if (!best)
        return;
    report->architecture = best->architecture;
    int index = 0;
    for (const struct device *device = report->devices; device; device = device->next, index++) {
        if (!report->detailed && strcmp(device->architecture, best->architecture))
            warn_of(index, device, best->architecture, "HIP_VISIBLE_DEVICES");
    }
}
