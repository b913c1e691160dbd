#include "device/graphs/user_objects.hpp"

#include "device/graphs/building.hpp"

namespace warpcheck::device {

struct UserObject {
  std::weak_ptr<const void> life;
  std::shared_ptr<const void> programs_share;  // Null while the program itself has no reference.
  uint64_t references = 0;
};

namespace {

struct UserObjects : Handles<UserObject> {
  UserObjects() : Handles(Error::invalid_value) {}
};

UserObject& user_object_at(const Call& call, UserObjectHandle handle, unsigned references) {
  require(references != 0 && references <= INT32_MAX);
  return call.platform().state<UserObjects>()[handle];
}

}  // namespace

UserObjectHandle create_user_object(Call& call, HostWork destructor, unsigned references) {
  require(destructor.function != nullptr && references != 0 && references <= INT32_MAX);
  Platform& platform = call.platform();
  const UserObjectHandle handle = platform.state<UserObjects>().add(UserObject{.references = references});
  UserObject& object = platform.state<UserObjects>()[handle];
  const auto destroy = [&platform, handle, work = call.work(std::move(destructor))](const void* /*object*/) {
    platform.state<UserObjects>().remove(handle);
    std::vector<OperationPtr> users;
    for (const Context& context : platform.contexts) {
      for (const auto& [stream, end] : context.unawaited_ends) users.push_back(end);
    }
    platform.executor.issue({work, 0, 0, "the host"}, {}, users);
  };
  object.life = object.programs_share = std::shared_ptr<const void>(&object, destroy);
  return handle;
}

void retain_user_object(Call& call, UserObjectHandle handle, unsigned references) {
  UserObject& object = user_object_at(call, handle, references);
  object.references += references;
  object.programs_share = object.life.lock();
}

void release_user_object(Call& call, UserObjectHandle handle, unsigned references) {
  UserObject& object = user_object_at(call, handle, references);
  require(references <= object.references);
  object.references -= references;
  // The share outlives the assignment, since the object may go with it.
  if (object.references == 0) std::exchange(object.programs_share, nullptr).reset();
}

void retain_for_graph(Call& call, GraphHandle graph, UserObjectHandle handle, unsigned references) {
  const std::shared_ptr<const void> life = user_object_at(call, handle, references).life.lock();
  while (references-- != 0) graph_at(call, graph)->user_objects.insert(life);
}

void release_for_graph(Call& call, GraphHandle graph, UserObjectHandle handle, unsigned references) {
  const std::shared_ptr<const void> life = user_object_at(call, handle, references).life.lock();
  auto& held = graph_at(call, graph)->user_objects;
  require(references <= held.count(life));
  while (references-- != 0) held.erase(held.find(life));
}

}  // namespace warpcheck::device
