"""AppKit, Foundation and UserNotifications as fakes that know only what Apple's headers declare.

An unknown class, selector or constant fails, as do a wrong number of arguments and a call to AppKit from another
thread. They know nothing of behaviour: a property keeps what it is given, and a test supplies the rest.
"""

import functools
import inspect
import json
import queue
import re
import sys
import threading
import types
from pathlib import Path

from tests.support.waiting import wait_for

PACKAGES = ("pyobjc-framework-Cocoa==13.1", "pyobjc-framework-UserNotifications==12.2.2")
_METADATA = {"AppKit": (0, "raw.AppKit"), "Foundation": (0, "raw.Foundation"), "UserNotifications": (1, "raw")}


class Sdk:
    def __init__(self, sources):
        self.definitions, self.bridged = {}, {}
        for framework, (package, folder) in _METADATA.items():
            text = max(Path(sources[package], "metadata", folder).glob("arm64-*.fwinfo")).read_text(encoding="utf-8")
            self.definitions[framework] = json.loads(text[text.index("{") :])["definitions"]
            bridged = Path(sources[package], "Lib", framework, "_metadata.py")
            self.bridged[framework] = bridged.read_text(encoding="utf-8")

    def declarations(self, kind, name):
        return [each[kind][name] for each in self.definitions.values() if name in each[kind]]

    @functools.cache  # noqa: B019
    def methods(self, name, of_the_class):
        """By selector, the type that each returns. A category in one framework may add to a class of another."""
        found = {"alloc" if of_the_class else "init": "instancetype"}
        for declared in self.declarations("classes", name):
            if declared.get("super"):
                found.update(self.methods(declared["super"], of_the_class))
            for method in declared["methods"]:
                if method["class_method"] == of_the_class:
                    found[method["selector"]] = method["retval"].get("type_name", "")
            for each in declared["properties"]:
                if ("class" in each["attributes"]) == of_the_class:
                    renamed = dict(pair for pair in each["attributes"] if isinstance(pair, list))
                    found[renamed.get("getter", each["name"])] = each["type_name"]
                    if "readonly" not in each["attributes"]:
                        found[f"set{each['name'][0].upper()}{each['name'][1:]}:"] = "void"
        return found

    def delegate_selectors(self):
        protocols = (
            each for definitions in self.definitions.values() for each in definitions["formal_protocols"].values()
        )
        return {method["selector"] for protocol in protocols for method in protocol["methods"]}

    def constant(self, framework, name):
        """What PyObjC offers under that name, which includes some that Apple has renamed."""
        text = self.bridged[framework]
        if number := re.search(rf"\${name}@(-?\d+)\$", text):
            return int(number[1])
        if alias := re.search(rf"""['"]{name}['"]: ['"](\w+)['"]""", text):
            return self.constant(framework, alias[1])
        if re.search(rf"""[$'"]{name}[$@'"]""", text):
            return name
        raise AttributeError(f"{framework} has no {name}")


class Fake:
    """A class, or an object of one. `given` has the last arguments of each selector."""

    def __init__(self, cocoa, name, is_class=False, **values):
        vars(self).update(cocoa=cocoa, name=name, is_class=is_class, given={}, values=values, items=[])

    def __getattr__(self, python_name):
        selector, cocoa = python_name.replace("_", ":"), self.cocoa
        if selector not in (known := cocoa.sdk.methods(self.name, self.is_class)):
            raise AttributeError(f"{self.name} has no {'+' if self.is_class else '-'}{selector}")

        def call(*arguments):
            assert len(arguments) == selector.count(":"), selector
            if self.name not in cocoa.sdk.definitions["Foundation"]["classes"] and not self.name.startswith("UN"):
                assert threading.current_thread() is threading.main_thread(), f"{selector} off the main thread"
            self.given[selector] = arguments
            if behaviour := cocoa.behaviours.get(selector):
                return behaviour(self, *arguments)
            if known[selector] == "void" and (setter := re.fullmatch(r"set(\w)(\w*):", selector)):
                self.values[setter[1].lower() + setter[2]] = arguments[0]
                return None
            return self._result(selector, known[selector], arguments)

        return call

    def _result(self, selector, kind, arguments):
        if selector.startswith("init"):
            return self
        if selector in self.values:
            return self.values[selector]
        name = self.name if kind == "instancetype" else re.sub(r"__kindof |<.*| \*", "", kind)
        if not self.cocoa.sdk.declarations("classes", name):
            return None
        made = Fake(self.cocoa, name)
        made.given[selector] = arguments
        if not arguments and selector not in ("alloc", "separatorItem"):  # such as a shared object
            self.values[selector] = made
        return made


class Cocoa:
    def __init__(self, sdk):
        self.sdk, self.main_queue = sdk, []
        self.behaviours = {
            "addItem:": lambda menu, item: menu.items.append(item),
            "removeAllItems": lambda menu: menu.items.clear(),
        }
        self.modules = {name: self._framework(name) for name in _METADATA}
        self.modules["Foundation"].NSObject = self._root_class()
        self.modules["AppKit"].NSPoint = lambda x, y: (x, y)
        helper = types.SimpleNamespace(callAfter=lambda *call: self.main_queue.append(call))
        self.modules["PyObjCTools"] = types.SimpleNamespace(AppHelper=helper)
        self.modules["PyObjCTools.MachSignals"] = types.SimpleNamespace()
        self.modules["objc"] = types.SimpleNamespace(namedSelector=lambda _: lambda function: function)

    def new(self, name, **values):
        return Fake(self, name, **values)

    def run_the_main_queue(self):
        while self.main_queue:
            function, *arguments = self.main_queue.pop(0)
            function(*arguments)

    def _framework(self, framework):
        module = types.ModuleType(framework)

        @functools.cache
        def look_up(name):
            if name in self.sdk.definitions[framework]["classes"]:
                return Fake(self, name, is_class=True)
            return self.sdk.constant(framework, name)

        module.__getattr__ = look_up
        return module

    def _root_class(self):
        selectors = self.sdk.delegate_selectors()

        class NSObject:
            def __init_subclass__(cls):
                for name, function in vars(cls).items():
                    if name.endswith("_") and not name.startswith("_"):
                        assert name.replace("_", ":") in selectors, f"no delegate has {name}"
                        assert len(inspect.signature(function).parameters) == 1 + name.count("_"), name

            @classmethod
            def alloc(cls):
                return cls()

            def init(self):
                return self

        return NSObject


class NotificationCentre:
    """Gives the fakes a notification centre, which answers in order on a thread of its own, as the real one does.

    With the status "Asking", it leaves each request for the permission in `questions`.
    """

    def __init__(self, cocoa, status="Authorized", bundle_id="an.application"):
        self.cocoa, self.delivered, self.categories = cocoa, {}, {}
        self.status, self.questions = status, []
        framework = cocoa.modules["UserNotifications"]
        refusal = cocoa.new("NSError", localizedDescription="Notifications are not allowed")

        def settings():
            status = getattr(framework, f"UNAuthorizationStatus{self.status.replace('Asking', 'NotDetermined')}")
            return cocoa.new("UNNotificationSettings", authorizationStatus=status)

        def request(_, _options, done):
            def answer():
                self.questions.append(done)
                if self.status != "Asking":
                    done(*((True, None) if self.status == "Authorized" else (False, refusal)))

            later(answer)

        def later(function, *arguments):
            calls.put(functools.partial(function, *arguments))

        def answer_in_order():
            while True:
                calls.get()()

        calls = queue.SimpleQueue()
        threading.Thread(target=answer_in_order, daemon=True).start()

        def current(_):
            assert bundle_id, "this would abort the process"
            self.centre = cocoa.new("UNUserNotificationCenter")
            return self.centre

        def add(_, request, done):
            key, content, _trigger = request.given["requestWithIdentifier:content:trigger:"]
            self.delivered[key] = content
            later(done, None)

        def set_categories(_, categories):
            made = (
                each.given["categoryWithIdentifier:actions:intentIdentifiers:options:"]
                for each in categories.given["setWithArray:"][0]
            )
            self.categories = {
                name: [each.given["actionWithIdentifier:title:options:"] for each in actions]
                for name, actions, *_ in made
            }

        cocoa.behaviours |= {
            "bundleIdentifier": lambda each: each.values.get("bundleIdentifier", bundle_id),
            "currentNotificationCenter": current,
            "requestAuthorizationWithOptions:completionHandler:": request,
            "getNotificationSettingsWithCompletionHandler:": lambda _, done: later(lambda: done(settings())),
            "getNotificationCategoriesWithCompletionHandler:": lambda _, done: later(done, None),
            "setNotificationCategories:": set_categories,
            "addNotificationRequest:withCompletionHandler:": add,
            "removeDeliveredNotificationsWithIdentifiers:": lambda _, keys: [
                self.delivered.pop(each, None) for each in keys
            ],
        }

    def buttons(self, key):
        """Each as (identifier, title, options)."""
        return self.categories[self.delivered[key].categoryIdentifier()]

    def press(self, key, action):
        new, finished = self.cocoa.new, []
        notification = new("UNNotification", request=new("UNNotificationRequest", identifier=key))
        response = new("UNNotificationResponse", notification=notification, actionIdentifier=action)
        self.centre.delegate().userNotificationCenter_didReceiveNotificationResponse_withCompletionHandler_(
            self.centre, response, lambda: finished.append(True)
        )
        assert finished


def be_a_mac_whose_user_presses_the_second_button(*sources):
    """For a helper process."""
    cocoa = Cocoa(Sdk(sources))
    centre = NotificationCentre(cocoa)
    sys.modules.update(cocoa.modules)

    def run(_application):
        key = wait_for(lambda: list(centre.delivered))[0]
        centre.press(key, centre.buttons(key)[1][0])
        threading.Event().wait()

    cocoa.behaviours["run"] = run
