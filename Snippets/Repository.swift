// A repository that gives a late observer what it has already loaded.
import Observable

struct Offline: Error {}

final class UserRepository: QuickObservable {
  private final class Reports: QuickObserver {
    typealias Item = [String]
    var observers: ReportTable<[String]> = ReportTable()
  }

  let observer: AnyObserver<[String]> = AnyObserver(Reports())
  private var cache: [String]?

  func update(_ report: (ReportResult<[String]>) -> Void) {
    if let cache { report(.success(cache)) }
  }

  func didLoad(_ users: [String]) {
    cache = users
    observer.report(users)
  }
}

final class UserList {
  func show(_ result: ReportResult<[String]>) {
    switch result {
    case .success(let users): print("list:", users.joined(separator: ", "))
    case .failure(let error): print("list:", error)
    }
  }
}

let repository: UserRepository = UserRepository()
repository.add { print("first load:", (try? $0.get())?.count ?? 0, "users") }
repository.didLoad(["root", "guest"])
// Prints "first load: 2 users"

let list: UserList = UserList()
repository.add(observer: list) { list, result in list.show(result) }
// Prints "list: root, guest"

repository.observer.report(error: Offline())
repository.didLoad(["root"])
// Prints "list: Offline()"
// Prints "list: root"
