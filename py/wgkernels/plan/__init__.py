"""Turns a package, a call's shapes and a device's description into a frozen `Plan`. Nothing here touches a GPU."""

from wgkernels.plan.device_info import DeviceInfo
from wgkernels.plan.explanation import Explanation, explain
from wgkernels.plan.model import Plan, Request
from wgkernels.plan.planner import make_plan
from wgkernels.plan.spec import Spec

__all__ = ["DeviceInfo", "Explanation", "Plan", "Request", "Spec", "explain", "make_plan"]
