/* C++ new and delete: documents made of standard containers and strings. */
#include "workload.h"

#include <array>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace
{

struct Document {
    std::map<uint64_t, std::string> fields;
    std::list<std::shared_ptr<std::vector<int>>> rows;

    explicit Document(uint64_t *random)
    {
        for (size_t i = random_size(random, 4, 3); i > 0; i--) {
            fields[random_below(random, 1000)].append(random_size(random, 8, 5), 'x');
            rows.push_back(std::make_shared<std::vector<int>>(i, 1));
            tick();
        }
    }

    uint64_t checksum() const
    {
        return fields.begin()->first + fields.rbegin()->second.size() + rows.front()->size();
    }
};

} // namespace

uint64_t workload_run(void)
{
    std::array<Document *, 1000> open{};
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(110000); i > 0; i--) {
        Document *&slot = open[random_below(&random, open.size())];
        sum = mix(sum, slot ? slot->checksum() : 0);
        if (workload_frees)
            delete slot;
        slot = new Document(&random);
    }
    return sum;
}
