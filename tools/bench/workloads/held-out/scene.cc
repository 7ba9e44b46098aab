/* A game's frames in C++: entities with virtual parts and closures come and go, and each frame
 * builds a list of things to draw. */
#include "workload.h"

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace
{

struct Part {
    virtual ~Part() = default;
    virtual uint64_t weight() const = 0;
};

template <size_t count> struct Mesh : Part {
    std::array<uint32_t, count> points{};

    uint64_t weight() const override
    {
        return count + points.back();
    }
};

struct Entity {
    std::string name;
    std::vector<std::unique_ptr<Part>> parts;
    std::function<uint64_t()> script;

    explicit Entity(uint64_t *random) : name("entity " + std::to_string(random_next(random)))
    {
        parts.push_back(std::make_unique<Mesh<6>>());
        for (size_t i = random_below(random, 4); i > 0; i--)
            parts.push_back(std::make_unique<Mesh<24>>());
        if (random_below(random, 16) == 0)
            parts.push_back(std::make_unique<Mesh<400>>());
        script = [this, label = name] { return label.size() + parts.back()->weight(); };
    }
};

enum { PARTICLE_COUNT = 500, ENTITY_COUNT = PARTICLE_COUNT << 5, SPAWNS_PER_FRAME = 200 };

std::array<Entity *, ENTITY_COUNT> entities;

template <typename Object> void discard(Object *object)
{
    if (workload_frees)
        delete object;
}

} // namespace

uint64_t workload_run(void)
{
    uint64_t random = 1, sum = 0;
    for (size_t frame = scaled(8000); frame > 0; frame--) {
        auto *visible = new std::vector<const Entity *>;
        size_t first = random_below(&random, PARTICLE_COUNT - SPAWNS_PER_FRAME);
        for (size_t i = 0; i < SPAWNS_PER_FRAME; i++) {
            /* Most are short-lived particles. */
            Entity *&slot = entities[i ? first + i : random_size(&random, PARTICLE_COUNT, 5)];
            discard(slot);
            slot = new Entity(&random);
            visible->push_back(slot);
            tick();
        }
        for (const Entity *entity : *visible)
            sum = mix(sum, entity->script());
        discard(visible);
    }
    return sum;
}
